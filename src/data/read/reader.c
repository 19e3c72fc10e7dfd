#include "data/read/reader.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/stop.h"
#include "data/read/file_list.h"
#include "data/read/format.h"

/* Of two formats that fit equally well, the earlier reads the file. */
static const Format *const FORMATS[] = {&CONLL_FORMAT, &JSON_FORMAT, &TABLE_FORMAT, &TEXT_FORMAT};

struct Reader {
    FileList files;
    size_t opened; /* how many of them; the last is being read */
    ReadRequest request;
    Input input;
    const Format *format;
    void *state;
    json_t *fields;
    ReadResult result; /* an end or a failure is final */
    Error error;
};

static void close_file(Reader *reader) {
    Input *input = &reader->input;
    if (reader->state && reader->format->finish) {
        reader->format->finish(reader->state);
    }
    reader->state = NULL;
    lines_close(&input->lines);
    arena_free(&input->arena);
    bytes_free(&input->scratch.cells);
    bytes_free(&input->unquoted);
}

/* A format takes a failed peek for the end of the file, so that failure wins over its own. */
static bool check_input(const Input *input, bool ok, Error *error) {
    bool lacks_memory = input->scratch.cells.failed || input->unquoted.failed;
    return lines_check(&input->lines, error) && (lacks_memory ? FAIL_MEMORY(error) : ok);
}

static bool open_next_file(Reader *reader, Error *error) {
    const ReadRequest *request = &reader->request;
    Input *input = &reader->input;
    close_file(reader);
    *input = (Input){.content = request->content, .listener = request->listener};
    if (!lines_open(&input->lines, reader->files.paths[reader->opened++], request->encoding,
                    error)) {
        return false;
    }
    Sample sample = {.extension = source_extension(source_name(input->lines.source)),
                     .content = request->content,
                     .header = request->header,
                     .columns = request->columns,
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
    if (!reader->format->start) {
        return true;
    }
    reader->state = arena_alloc(&input->arena, 1, reader->format->state_size);
    bool ok = reader->state ? reader->format->start(reader->state, input, &sample, error)
                            : FAIL_MEMORY(error);
    return check_input(input, ok, error);
}

Reader *reader_open(ReadRequest request, Error *error) {
    Reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        FAIL_MEMORY(error);
        return NULL;
    }
    reader->request = request;
    reader->result = READ_RECORD;
    if (!file_list_expand(request.files, &reader->files, error) || !open_next_file(reader, error)) {
        reader_close(reader);
        return NULL;
    }
    return reader;
}

void reader_close(Reader *reader) {
    if (!reader) {
        return;
    }
    close_file(reader);
    json_decref(reader->fields);
    file_list_free(&reader->files);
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

static ReadResult next_in_file(Reader *reader, Record *record) {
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
        reader->result = next_in_file(reader, record);
    }
    while (reader->result == READ_END && reader->opened < reader->files.count) {
        reader->result =
            open_next_file(reader, &reader->error) ? next_in_file(reader, record) : READ_FAILED;
    }
    if (reader->result == READ_FAILED) {
        *error = reader->error;
    }
    return reader->result;
}

static bool names_match(const char *a, const char *b) {
    Cell left = cell_trim_ascii(cell_from(a));
    Cell right = cell_trim_ascii(cell_from(b));
    return left.size == right.size && strncasecmp(left.text, right.text, left.size) == 0;
}

const char *record_key(const Record *record, const char *name) {
    const char *found = NULL;
    size_t near_misses = 0;
    const char *key;
    json_t *value;
    json_object_foreach (record->fields, key, value) {
        if (strcmp(key, name) == 0) {
            return key;
        }
        if (names_match(key, name)) {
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
