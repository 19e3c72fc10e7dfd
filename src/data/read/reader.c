#include "data/read/reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/stop.h"
#include "data/read/format.h"

/* Of two formats that fit equally well, the earlier reads the file. */
static const Format *const FORMATS[] = {&CONLL_FORMAT, &JSON_FORMAT, &TABLE_FORMAT, &TEXT_FORMAT};

struct Reader {
    Input input;
    const Format *format;
    void *state;
    json_t *fields;
    ReadResult result; /* an end or a failure is final */
    Error error;
};

/* A format takes a failed peek for the end of the file, so that failure wins over its own. */
static bool check_input(const Input *input, bool ok, Error *error) {
    bool lacks_memory = input->scratch.cells.failed || input->unquoted.failed;
    return lines_check(&input->lines, error) && (lacks_memory ? FAIL_MEMORY(error) : ok);
}

static bool start_format(Reader *reader, ReadRequest request, Error *error) {
    Input *input = &reader->input;
    Sample sample = {.extension = source_extension(source_name(input->lines.source)),
                     .request = request,
                     .start = lines_peek(&input->lines, SAMPLE_BYTES),
                     .scratch = &input->scratch};
    if (!lines_check(&input->lines, error)) {
        return false;
    }
    Fit best = FIT_NONE;
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        Fit fit = FORMATS[i]->fit(&sample);
        if (fit > best) {
            best = fit;
            reader->format = FORMATS[i];
        }
    }
    reader->state = arena_alloc(&input->arena, 1, reader->format->state_size);
    if (!reader->state) {
        return FAIL_MEMORY(error);
    }
    bool ok = !reader->format->start || reader->format->start(reader->state, input, &sample, error);
    return check_input(input, ok, error);
}

Reader *reader_open(ReadRequest request, Error *error) {
    Reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        FAIL_MEMORY(error);
        return NULL;
    }
    reader->input.content = request.content;
    reader->input.listener = request.listener;
    reader->result = READ_RECORD;
    if (!lines_open(&reader->input.lines, request.path, request.encoding, error) ||
        !start_format(reader, request, error)) {
        reader_close(reader);
        return NULL;
    }
    return reader;
}

void reader_close(Reader *reader) {
    if (!reader) {
        return;
    }
    if (reader->state && reader->format->finish) {
        reader->format->finish(reader->state);
    }
    lines_close(&reader->input.lines);
    arena_free(&reader->input.arena);
    bytes_free(&reader->input.scratch.cells);
    bytes_free(&reader->input.unquoted);
    json_decref(reader->fields);
    free(reader);
}

static void report_skipped(const Input *input) {
    static const char *const names[SKIPPED_KINDS] = {
        "empty", "-DOCSTART-", "comment", "repeated header", "multiword token or empty node"};
    for (size_t i = 0; i < SKIPPED_KINDS; i++) {
        size_t count = input->skipped[i];
        if (count) {
            event_note(input->listener, "%s: skipped %zu %s line%s", input->lines.path, count,
                       names[i], count == 1 ? "" : "s");
        }
    }
}

static ReadResult next_record(Reader *reader, Record *record) {
    json_decref(reader->fields);
    *record = (Record){.path = reader->input.lines.path, .fields = json_object()};
    bool ok = stop_check(&reader->error) && (record->fields || FAIL_MEMORY(&reader->error)) &&
              reader->format->next(reader->state, &reader->input, record, &reader->error);
    reader->fields = record->fields;
    if (!check_input(&reader->input, ok, &reader->error)) {
        return READ_FAILED;
    }
    if (!record->line) {
        report_skipped(&reader->input);
    }
    return record->line ? READ_RECORD : READ_END;
}

ReadResult reader_next(Reader *reader, Record *record, Error *error) {
    if (reader->result == READ_RECORD) {
        reader->result = next_record(reader, record);
    }
    if (reader->result == READ_FAILED) {
        *error = reader->error;
    }
    return reader->result;
}

const char *record_key(const Record *record, const char *name) {
    const char *found = NULL;
    Cell wanted = cell_trim_ascii(cell_from(name));
    size_t near_misses = 0;
    const char *key;
    json_t *value;
    json_object_foreach (record->fields, key, value) {
        if (strcmp(key, name) == 0) {
            return key;
        }
        if (cell_equal_any_case(cell_trim_ascii(cell_from(key)), wanted)) {
            found = key;
            near_misses++;
        }
    }
    return near_misses == 1 ? found : NULL;
}

json_t *record_field(const Record *record, const char *name) {
    json_t *found = json_object_get(record->fields, name);
    return found ? found : json_object_get(record->fields, record_key(record, name));
}

size_t record_item_line(const Record *record, size_t index) {
    return record->item_lines ? record->item_lines[index] : record->line;
}
