#include "data/read/reader.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/files.h"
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
    TableRow scratch;
    const Format *format;
    void *state;
    json_t *fields;
    ReadResult result; /* an end or a failure is final */
    Error error;
};

static bool start_format(Reader *reader, Error *error) {
    Lines *lines = &reader->input.lines;
    Path name;
    const char *packed = path_name(source_name(lines->source));
    Sample sample = {.content = reader->request.content,
                     .header = reader->request.header,
                     .columns = reader->request.columns,
                     .scratch = &reader->scratch};
    if (!path_format(&name, error, "%.*s", (int)source_unpacked_name_size(packed), packed) ||
        !lines_peek(lines, SAMPLE_BYTES, &sample.start, error)) {
        return false;
    }
    sample.extension = strchr(name.text, '.') ? strrchr(name.text, '.') : "";
    Fit best = FIT_NONE;
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        Fit fit = FORMATS[i]->fit(&sample);
        if (fit > best) {
            best = fit;
            reader->format = FORMATS[i];
        }
    }
    reader->state = calloc(1, reader->format->state_size);
    if (!reader->state) {
        return FAIL_MEMORY(error);
    }
    return reader->format->start(reader->state, &reader->input, &sample, error);
}

static void close_file(Reader *reader) {
    if (reader->state && reader->format->finish) {
        reader->format->finish(reader->state);
    }
    free(reader->state);
    reader->state = NULL;
    lines_close(&reader->input.lines);
}

static bool open_next_file(Reader *reader, Error *error) {
    close_file(reader);
    return lines_open(&reader->input.lines, reader->files.paths[reader->opened++],
                      reader->request.encoding, error) &&
           start_format(reader, error);
}

Reader *reader_open(ReadRequest request, Error *error) {
    Reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        FAIL_MEMORY(error);
        return NULL;
    }
    reader->request = request;
    reader->input.listener = request.listener;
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
    bytes_free(&reader->scratch.cells);
    file_list_free(&reader->files);
    free(reader);
}

static ReadResult next_in_file(Reader *reader, Record *record) {
    json_decref(reader->fields);
    *record = (Record){.path = reader->input.lines.path, .fields = json_object()};
    bool ok = stop_check(&reader->error) && (record->fields || FAIL_MEMORY(&reader->error)) &&
              reader->format->next(reader->state, &reader->input, record, &reader->error);
    reader->fields = record->fields;
    return !ok ? READ_FAILED : record->line ? READ_RECORD : READ_END;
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
    static const char spaces[] = " \t";
    a += strspn(a, spaces);
    b += strspn(b, spaces);
    while (*a && strncasecmp(a, b, 1) == 0) {
        a++;
        b++;
    }
    return !a[strspn(a, spaces)] && !b[strspn(b, spaces)];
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
