#include "data/reader.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/files.h"
#include "data/format.h"

/* Of two formats that fit equally well, the earlier reads the file. */
static const Format *const FORMATS[] = {&CONLL_FORMAT, &JSON_FORMAT};

struct Reader {
    Path path;
    Input input;
    const Format *format;
    void *state;
    json_t *fields;
    ReadResult result; /* an end or a failure is final */
    Error error;
};

static bool fail_unknown_format(const char *path, Error *error) {
    return FAIL_INPUT(error,
                      "%s: the file looks like a CSV or TSV table or plain text, which cannot be "
                      "read; give JSON Lines, or CoNLL: a word and its tag on each line, separated "
                      "by a tab or a space, and an empty line after each sentence",
                      path);
}

static bool start_format(Reader *reader, Error *error) {
    const char *dot = strrchr(path_name(reader->path.text), '.');
    Sample sample = {.extension = dot ? dot : ""};
    if (!lines_peek(&reader->input.lines, SAMPLE_BYTES, &sample.start, error)) {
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
    if (!reader->format) {
        return fail_unknown_format(reader->path.text, error);
    }
    reader->state = calloc(1, reader->format->state_size);
    if (!reader->state) {
        return FAIL_MEMORY(error);
    }
    return reader->format->start(reader->state, &reader->input, &sample, error);
}

Reader *reader_open(const char *path, Listener listener, Error *error) {
    Reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        FAIL_MEMORY(error);
        return NULL;
    }
    reader->input.listener = listener;
    reader->result = READ_RECORD;
    if (!path_format(&reader->path, error, "%s", path) ||
        !lines_open(&reader->input.lines, reader->path.text, error) ||
        !start_format(reader, error)) {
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
    free(reader->state);
    json_decref(reader->fields);
    lines_close(&reader->input.lines);
    free(reader);
}

ReadResult reader_next(Reader *reader, Record *record, Error *error) {
    if (reader->result == READ_RECORD) {
        json_decref(reader->fields);
        *record = (Record){.path = reader->path.text, .fields = json_object()};
        bool ok = (record->fields || FAIL_MEMORY(&reader->error)) &&
                  reader->format->next(reader->state, &reader->input, record, &reader->error);
        reader->fields = record->fields;
        reader->result = !ok ? READ_FAILED : record->line ? READ_RECORD : READ_END;
    }
    if (reader->result == READ_FAILED) {
        *error = reader->error;
    }
    return reader->result;
}

static bool names_match(const char *a, const char *b) {
    static const char spaces[] = " \t";
    a += strspn(a, spaces);
    b += strspn(b, spaces);
    while (*a && strncasecmp(a, b, 1) == 0) {
        a++;
        b++;
    }
    return !a[strspn(a, spaces)] && !b[strspn(b, spaces)];
}

json_t *record_field(const Record *record, const char *name) {
    json_t *found = json_object_get(record->fields, name);
    if (found) {
        return found;
    }
    const char *key;
    json_t *value;
    json_object_foreach (record->fields, key, value) {
        if (names_match(key, name)) {
            if (found) {
                return NULL;
            }
            found = value;
        }
    }
    return found;
}

size_t record_item_line(const Record *record, size_t index) {
    return record->item_lines ? record->item_lines[index] : record->line;
}
