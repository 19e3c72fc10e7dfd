#include "report/run_files.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/strings.h"
#include "report/card.h"
#include "report/event_values.h"
#include "report/page.h"
#include "report/tensorboard.h"
#include "report/write_files.h"

/* The pause between reports grows with the run, and is long enough that writing them takes at most
 * 1 / PAUSE_PER_COST of its time, even on a slow drive. */
enum { SHORTEST_PAUSE = 5, USUAL_PAUSE = 60, PAUSES_PER_RUN = 20, PAUSE_PER_COST = 200 };

struct RunFiles {
    Listener warnings;
    bool wants_tensorboard;
    char *logging_dir;
    char *run_name;
    locale_t plain; /* SVG and flags need decimal points, whatever the embedding program set */
    /* The rest is for one output_dir. */
    json_t *state;
    double began_at, state_at, report_due_at;
    bool leaves_report, leaves_card; /* as they are not ours to replace */
    bool report_has_failed, card_has_failed;
    Curves curves;
    TensorBoardWriter tensorboard;
    struct RunFiles *fold; /* NULL, or the files of the fold that is under way */
};

RunFiles *run_files_new(RunFilesSettings settings, Listener warnings) {
    RunFiles *files = calloc(1, sizeof *files);
    if (!files) {
        return NULL;
    }
    const char *folder = settings.logging_dir ? settings.logging_dir
                                              : string_from_environment("TENSORBOARD_LOGGING_DIR");
    const char *home = string_from_environment("HOME");
    Bytes expanded = {0};
    if (folder) {
        bool has_tilde = home && string_starts_with(folder, "~/");
        bytes_printf(&expanded, "%s%s", has_tilde ? home : "", folder + has_tilde);
    }
    files->warnings = warnings;
    files->wants_tensorboard = settings.tensorboard;
    files->logging_dir = expanded.data;
    files->run_name = settings.run_name ? strdup(settings.run_name) : NULL;
    files->plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (expanded.failed || (settings.run_name && !files->run_name) || !files->plain) {
        run_files_free(files);
        return NULL;
    }
    return files;
}

static const char *output_dir(const RunFiles *files) {
    return value_text(files->state, "output_dir");
}

static void give_up_tensorboard(RunFiles *files, const Error *error) {
    tensorboard_close(&files->tensorboard);
    event_warning(files->warnings, "%s; the run goes on without TensorBoard", error->message);
}

/* A checkpoint from elsewhere has its curves in the report beside it. Takes over `own`. */
static json_t *resume_data_of_checkpoint(const RunFiles *files, json_t *own) {
    const json_t *flags = json_object_get(files->state, "flags");
    const char *checkpoint = value_text(flags, "resume_from_checkpoint");
    Error ignored;
    Path path;
    if (!checkpoint || !path_is_folder(checkpoint) ||
        !path_format(&path, &ignored, "%s/checkpoint-%.0f", output_dir(files),
                     value_number(files->state, "first_step")) ||
        path_is_folder(path.text) || !path_format(&path, &ignored, "%s/..", checkpoint)) {
        return own;
    }
    json_decref(own);
    json_t *resume_data = NULL;
    write_files_find_foreign_report(path.text, &resume_data);
    return resume_data;
}

static void begin(RunFiles *files) {
    json_t *state = files->state;
    files->began_at = files->state_at;
    write_files_remove_temporary(output_dir(files));
    json_t *resume_data = NULL;
    if (write_files_find_foreign_report(output_dir(files), &resume_data)) {
        event_warning(files->warnings,
                      "%s/" REPORT_FILE " is not packtrain's, so this run writes no report",
                      output_dir(files));
        files->leaves_report = true;
    }
    files->leaves_report |= value_is_true(resume_data, "trains") && !value_is_true(state, "trains");
    double first_step = value_number(state, "first_step");
    if (first_step > 0) {
        resume_data = resume_data_of_checkpoint(files, resume_data);
        curves_restore(&files->curves, json_object_get(resume_data, "spans"),
                       json_object_get(state, "history"), first_step);
    }
    Error error;
    bool has_folds = json_object_get(state, "folds") != NULL;
    if (has_folds) {
        write_files_remove_card(output_dir(files));
    }
    if (files->wants_tensorboard && !has_folds &&
        !tensorboard_open(&files->tensorboard, state, files->logging_dir,
                          first_step > 0 ? value_text(resume_data, "tensorboard") : NULL, &error)) {
        give_up_tensorboard(files, &error);
    }
    json_decref(resume_data);
}

static Page page_of(const RunFiles *files) {
    return (Page){files->state, &files->curves, files->run_name, clock_seconds() - files->state_at};
}

static void write_report(RunFiles *files) {
    double start = clock_seconds();
    Page page = page_of(files);
    Bytes html = {0};
    locale_t outer = uselocale(files->plain);
    page_write(&page, &html);
    uselocale(outer);
    json_t *resume_data =
        json_pack("{s:b, s:o*, s:o*}", "trains", value_is_true(page.state, "trains"), "tensorboard",
                  files->tensorboard.stream ? json_string(files->tensorboard.place.text) : NULL,
                  "spans", curves_store(&files->curves));
    Error error;
    if (!write_files_report(output_dir(files), &html, resume_data, &error) &&
        !files->report_has_failed) {
        files->report_has_failed = true;
        event_warning(files->warnings, "%s; the run goes on", error.message);
    }
    json_decref(resume_data);
    bytes_free(&html);
    double now = clock_seconds();
    double usual = fmin((now - files->began_at) / PAUSES_PER_RUN, USUAL_PAUSE);
    files->report_due_at = now + fmax(fmax(usual, SHORTEST_PAUSE), PAUSE_PER_COST * (now - start));
}

static void write_card(RunFiles *files) {
    if (write_files_find_foreign_card(output_dir(files))) {
        event_note(files->warnings,
                   "Kept your %s/" CARD_FILE "; without it, a run writes a model card",
                   output_dir(files));
        files->leaves_card = true;
        return;
    }
    Bytes markdown = {0};
    locale_t outer = uselocale(files->plain);
    card_write(files->state, &markdown);
    uselocale(outer);
    Error error;
    if (!write_files_card(output_dir(files), &markdown, &error) && !files->card_has_failed) {
        files->card_has_failed = true;
        event_warning(files->warnings, "%s; the run goes on", error.message);
    }
    bytes_free(&markdown);
}

static void take_state(RunFiles *files, json_t *state) {
    bool is_first = !files->state;
    json_incref(state);
    json_decref(files->state);
    files->state = state;
    files->state_at = clock_seconds();
    if (is_first) {
        begin(files);
    }
    Error error;
    if (files->tensorboard.stream && !tensorboard_update(&files->tensorboard, state, &error)) {
        give_up_tensorboard(files, &error);
    }
    if (value_is_true(state, "saved") && !files->leaves_card) {
        write_card(files);
    }
    Page page = page_of(files);
    if (!page_is_live(&page) || json_object_get(state, "folds")) {
        files->report_due_at = 0;
    }
}

static bool is_worth_reporting(const json_t *state) {
    const json_t *results = json_object_get(state, "results");
    return value_text(state, "output_dir") &&
           (value_is_true(state, "trains") || json_object_get(results, "eval_loss") ||
            json_object_get(results, "predict_loss"));
}

/* Steps and progress also catch up on a state that came during a pause. */
static void take_event(RunFiles *files, const Event *event) {
    if (event->kind == EVENT_STATE && is_worth_reporting(event->values)) {
        take_state(files, event->values);
    } else if (event->kind == EVENT_STEP) {
        curves_add_step(&files->curves, event->values);
    } else if (event->kind == EVENT_SAVE) {
        files->report_due_at = 0; /* a run that resumes there takes its curves from the report */
    } else if (event->kind != EVENT_PROGRESS) {
        return;
    }
    if (files->state && !files->leaves_report && clock_seconds() >= files->report_due_at) {
        write_report(files);
    }
}

static RunFiles *open_fold(const RunFiles *files, double fold) {
    Path folder;
    bool has_folder = files->logging_dir &&
                      path_format(&folder, &(Error){0}, "%s/fold-%.0f", files->logging_dir, fold);
    return run_files_new((RunFilesSettings){.tensorboard = files->wants_tensorboard,
                                            .logging_dir = has_folder ? folder.text : NULL},
                         files->warnings);
}

/* A fold has files of its own, from its first state to its last. */
static void notify(void *context, const Event *event) {
    RunFiles *files = context;
    double fold = event->kind == EVENT_STATE ? value_number(event->values, "fold") : NAN;
    if (!isnan(fold) && !files->fold) {
        files->fold = open_fold(files, fold);
    }
    if (files->fold) {
        take_event(files->fold, event);
    } else if (isnan(fold)) {
        take_event(files, event);
    }
    if (!isnan(fold) && !page_is_live(&(Page){.state = event->values})) {
        run_files_free(files->fold);
        files->fold = NULL;
    }
}

Listener run_files_listener(RunFiles *files) {
    return (Listener){notify, files};
}

void run_files_free(RunFiles *files) {
    if (!files) {
        return;
    }
    tensorboard_close(&files->tensorboard);
    json_decref(files->state);
    if (files->plain) {
        freelocale(files->plain);
    }
    free(files->logging_dir);
    free(files->run_name);
    free(files);
}
