#include "report/tensorboard.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/json.h"
#include "base/strings.h"
#include "report/event_file.h"
#include "report/event_values.h"

static const char FILE_PREFIX[] = "events.out.tfevents.";
static const char RUNS[] = "runs/";

/* The time in the name of the folder's newest event file, or 0. */
static long long newest_stamp(const char *folder) {
    long long newest = 0;
    DIR *listing = opendir(folder);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        if (string_starts_with(entry->d_name, FILE_PREFIX)) {
            long long stamp = strtoll(entry->d_name + strlen(FILE_PREFIX), NULL, 10);
            newest = stamp > newest && stamp < LLONG_MAX ? stamp : newest;
        }
    }
    if (listing) {
        closedir(listing);
    }
    return newest;
}

/* As PyTorch names it: runs/Dec25_19-14-57_host. */
static bool name_new_run(Path *place, const char *host, Error *error) {
    char date[32] = "";
    time_t now = time(NULL);
    struct tm parts;
    if (localtime_r(&now, &parts)) {
        strftime(date, sizeof date, "%b%d_%H-%M-%S", &parts);
    }
    return path_format(place, error, "%s%s_%s", RUNS, date, host);
}

static bool choose_folder(TensorBoardWriter *writer, const json_t *state, const char *logging_dir,
                          const char *earlier, const char *host, Path *folder, Error *error) {
    Path *place = &writer->place;
    if (logging_dir) {
        /* An evaluation is at step 0, where it would bend another run's curves back. */
        bool steps_aside = !value_is_true(state, "trains") && newest_stamp(logging_dir) > 0;
        return steps_aside
                   ? name_new_run(place, host, error) &&
                         path_format(folder, error, "%s/%s", logging_dir, path_name(place->text))
                   : path_format(place, error, "%s", logging_dir) &&
                         path_format(folder, error, "%s", logging_dir);
    }
    bool goes_on = earlier && string_starts_with(earlier, RUNS) &&
                   path_name(earlier) == earlier + strlen(RUNS);
    return (goes_on ? path_format(place, error, "%s", earlier)
                    : name_new_run(place, host, error)) &&
           path_format(folder, error, "%s/%s", value_text(state, "output_dir"), place->text);
}

static bool fail_write(const TensorBoardWriter *writer, Error *error) {
    return FAIL_RUN(error, "%s: cannot write the file: %s", writer->file.text, strerror(errno));
}

/* Frees `records`. */
static bool flush_records(TensorBoardWriter *writer, Bytes *records, Error *error) {
    bool ok = (!records->failed || FAIL_MEMORY(error)) &&
              ((fwrite(bytes_text(records), 1, records->size, writer->stream) == records->size &&
                fflush(writer->stream) == 0) ||
               fail_write(writer, error));
    bytes_free(records);
    return ok;
}

/* Indented JSON, which Markdown takes for code. */
static void add_flags(Bytes *records, const json_t *state, uint64_t step) {
    char *flags = json_dumps(json_object_get(state, "flags"), JSON_INDENT(2) | JSON_SHORT_REALS);
    Bytes text = {0};
    for (const char *line = flags; line && *line;) {
        int size = (int)strcspn(line, "\n");
        bytes_printf(&text, "    %.*s\n", size, line);
        line += size + (line[size] != '\0');
    }
    event_file_text(records, "args/text_summary", step, bytes_text(&text));
    bytes_free(&text);
    free(flags);
}

bool tensorboard_open(TensorBoardWriter *writer, json_t *state, const char *logging_dir,
                      const char *earlier_place, Error *error) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    Path folder;
    if (!choose_folder(writer, state, logging_dir, earlier_place, host, &folder, error) ||
        !folder_create(folder.text, 0777, error)) {
        return false;
    }
    /* Readers take files in the order of their names, whatever the clocks did. */
    long long newest = newest_stamp(folder.text);
    long long now = time(NULL);
    if (!path_format(&writer->file, error, "%s/%s%010lld.%s.%ld.0", folder.text, FILE_PREFIX,
                     now > newest ? now : newest + 1, host, (long)getpid())) {
        return false;
    }
    /* The step of the checkpoint is written again, as its evaluation may still be due. */
    bool goes_on = newest > 0 && string_equal(earlier_place, writer->place.text);
    writer->first_step = goes_on ? fmax(value_number(state, "first_step"), 0) : 0;
    writer->keys = json_object();
    writer->stream = fopen(writer->file.text, "wbxe");
    if (!writer->stream) {
        return fail_write(writer, error);
    }
    Bytes records = {0};
    event_file_version(&records);
    event_file_start(&records, (uint64_t)writer->first_step);
    add_flags(&records, state, (uint64_t)writer->first_step);
    return flush_records(writer, &records, error);
}

static void add_scalar(TensorBoardWriter *writer, Bytes *records, const json_t *row,
                       const char *key) {
    const json_t *value = json_object_get(row, key);
    /* A null stands for a number that is not finite. */
    if (!(json_is_number(value) || json_is_null(value)) || json_object_get(writer->keys, key)) {
        return;
    }
    json_object_set_new(writer->keys, key, json_true());
    bool has_prefix = string_starts_with(key, "eval_");
    Bytes tag = {0};
    bytes_printf(&tag, has_prefix || string_equal(key, "perplexity") ? "eval/%s" : "train/%s",
                 key + (has_prefix ? strlen("eval_") : 0));
    event_file_scalar(records, bytes_text(&tag), (uint64_t)writer->step, value_number(row, key));
    records->failed |= tag.failed;
    bytes_free(&tag);
}

/* A tag gets one value at a step: the first. */
static void add_row(TensorBoardWriter *writer, Bytes *records, json_t *row, double step,
                    const char *prefix) {
    if (!(step >= writer->first_step && step >= writer->step)) {
        return;
    }
    if (step > writer->step) {
        json_object_clear(writer->keys);
        writer->step = step;
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (row, key, value) {
        if (string_starts_with(key, prefix) && !string_equal(key, "step") &&
            !string_equal(key, "eval_samples")) {
            add_scalar(writer, records, row, key);
        }
    }
}

bool tensorboard_update(TensorBoardWriter *writer, json_t *state, Error *error) {
    const json_t *history = json_object_get(state, "history");
    Bytes records = {0};
    for (; writer->rows < json_array_size(history); writer->rows++) {
        json_t *row = json_array_get(history, writer->rows);
        add_row(writer, &records, row, value_number(row, "step"), "");
    }
    /* The closing evaluation is not in the history. */
    add_row(writer, &records, json_object_get(state, "results"),
            fmax(value_number(state, "step"), 0), "eval_");
    return flush_records(writer, &records, error);
}

void tensorboard_close(TensorBoardWriter *writer) {
    if (writer->stream) {
        fclose(writer->stream);
    }
    json_decref(writer->keys);
    writer->stream = NULL;
    writer->keys = NULL;
}
