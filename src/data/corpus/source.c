#include "data/corpus/source.h"

#include <string.h>

#include "base/strings.h"
#include "data/read/id_columns.h"

static const char USUAL_COLUMN[] = "text";

bool corpus_source_open(CorpusSource *source, const char *files, const char *column,
                        Listener listener, Error *error) {
    *source = (CorpusSource){.listener = listener, .named = column};
    source->reader = reader_open(
        (ReadRequest){.files = files, .content = CONTENT_TEXT, .listener = listener}, error);
    return source->reader != NULL;
}

void corpus_source_close(CorpusSource *source) {
    reader_close(source->reader);
    bytes_free(&source->column);
    bytes_free(&source->first_columns);
}

static void start_file(CorpusSource *source, const Record *first) {
    enum { LISTED_BYTES = 300 };
    Bytes *columns = &source->first_columns;
    bytes_truncate(columns, 0);
    const char *key;
    json_t *value;
    json_object_foreach (first->fields, key, value) {
        if (columns->size < LISTED_BYTES) {
            bytes_printf(columns, "%s\"%.80s\"", columns->size ? ", " : "", key);
        }
    }
    source->first_line = first->line;
    source->has_column = false;
}

/* Single records may lack the column, but not all of a file's. */
static bool finish_file(const CorpusSource *source, Error *error) {
    const char *path = source->record.path;
    if (!path || source->has_column) {
        return true;
    }
    const char *columns = source->first_columns.size ? source->first_columns.data : "none";
    if (source->named) {
        return FAIL_INPUT(error,
                          "%s:%zu: no column \"%.200s\"; set --text_column_name to one of: %s",
                          path, source->first_line, source->named, columns);
    }
    return FAIL_INPUT(error,
                      "%s:%zu: no column is evidently the text; set --text_column_name to "
                      "one of: %s",
                      path, source->first_line, columns);
}

static const char *find_column(const CorpusSource *source, const Record *record) {
    const char *found = record_key(record, source->named ? source->named : USUAL_COLUMN);
    if (found || source->named) {
        return found;
    }
    found = record_text_column(record);
    const char *key;
    json_t *value;
    json_object_foreach (record->fields, key, value) {
        bool is_words = json_is_string(json_array_get(value, 0));
        if (!found && (is_words || json_object_size(record->fields) == 1)) {
            return json_is_string(value) || is_words ? key : NULL;
        }
    }
    return found;
}

static bool settle_column(CorpusSource *source, const Record *record, Error *error) {
    const char *column = find_column(source, record);
    source->has_column = column != NULL;
    if (!column || (source->column.size && string_equal(column, source->column.data))) {
        return true;
    }
    if (!string_equal(column, USUAL_COLUMN)) {
        event_note(source->listener, "%s: the text is taken from column \"%s\"%s", record->path,
                   column, source->named ? "" : "; --text_column_name chooses another");
    }
    id_columns_check_text(record, column, source->listener);
    bytes_truncate(&source->column, 0);
    bytes_printf(&source->column, "%s", column);
    return !source->column.failed || FAIL_MEMORY(error);
}

static bool append_cell(const CorpusSource *source, Bytes *text, Error *error) {
    const Record *record = &source->record;
    const char *column = bytes_text(&source->column);
    const json_t *cell = record_field(record, column);
    /* The column was guessed from one record, and this one shows that the guess may be wrong. */
    if (!source->named && json_object_get(record->fields, USUAL_COLUMN) &&
        record_field(record, USUAL_COLUMN) != cell) {
        return FAIL_INPUT(error,
                          "%s:%zu: this record has a column \"text\", but the earlier ones were "
                          "read from \"%.200s\"; choose one with --text_column_name",
                          record->path, record->line, column);
    }
    bool is_list = json_is_array(cell);
    size_t count = is_list ? json_array_size(cell) : cell && !json_is_null(cell);
    for (size_t i = 0; i < count; i++) {
        const json_t *item = is_list ? json_array_get(cell, i) : cell;
        if (!json_is_string(item)) {
            return FAIL_INPUT(error,
                              "%s:%zu: column \"%.200s\" must hold a string or a list of strings; "
                              "put the value in quotes, or set --text_column_name",
                              record->path, record->line, column);
        }
        bytes_append(text, " ", i > 0);
        bytes_append(text, json_string_value(item), json_string_length(item));
    }
    return !text->failed || FAIL_MEMORY(error);
}

ReadResult corpus_source_next(CorpusSource *source, Bytes *text, Error *error) {
    Record record;
    ReadResult result = reader_next(source->reader, &record, error);
    if (result != READ_RECORD) {
        return result == READ_END && finish_file(source, error) ? READ_END : READ_FAILED;
    }
    bool is_first = record.path != source->record.path;
    if (is_first) {
        if (!finish_file(source, error)) {
            return READ_FAILED;
        }
        start_file(source, &record);
    }
    source->lines_done += record.line - (is_first ? 0 : source->record.line);
    source->record = record;
    bool ok = (source->has_column || settle_column(source, &record, error)) &&
              (!source->has_column || append_cell(source, text, error));
    return ok ? READ_RECORD : READ_FAILED;
}
