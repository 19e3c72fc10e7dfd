#include "task/rows.h"

bool records_visit(const TaskSetup *setup, RecordVisitor visitor, Error *error) {
    const char *files =
        visitor.files ? visitor.files : split_info(setup->options, visitor.split).file;
    Header header = !options_given(setup->options, "header") ? HEADER_UNKNOWN
                    : setup->options->header                 ? HEADER_PRESENT
                                                             : HEADER_ABSENT;
    Reader *reader = reader_open((ReadRequest){files, visitor.content, setup->options->encoding,
                                               setup->listener, header, NULL},
                                 error);
    ReadResult result = reader ? READ_RECORD : READ_FAILED;
    const char *path = NULL;
    size_t count = 0;
    while (result == READ_RECORD && count < visitor.limit) {
        Record record;
        result = reader_next(reader, &record, error);
        if (result == READ_RECORD) {
            Visit visit = {&record, count++, record.path != path};
            path = record.path;
            result = visitor.visit(visitor.context, visit, error) ? READ_RECORD : READ_FAILED;
        }
    }
    reader_close(reader);
    if (result == READ_END && count == 0) {
        return FAIL_INPUT(error, "%s: the file has no %s", files,
                          visitor.files ? "rows" : "examples");
    }
    return result != READ_FAILED;
}

const char *column_among(const Record *record, const char *const *names) {
    const char *key = NULL;
    for (; !key && *names; names++) {
        key = record_key(record, *names);
    }
    return key;
}

bool column_fail(const Record *record, const char *what, const char *name, const char *flag,
                 Error *error) {
    Bytes columns = {0};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (record->fields, key, value) {
        bytes_printf(&columns, "%s%s", columns.size ? ", " : "", key);
    }
    error_set(error, ERROR_INPUT,
              "%s:%zu: no column \"%s\" with %s, among: %.1000s. Add it, or name another with --%s",
              record->path, record->line, name, what, bytes_text(&columns), flag);
    bytes_free(&columns);
    return false;
}

json_t *record_id(const Record *record, const Options *options, Error *error) {
    static const char *const USUAL[] = {"id", "idx", "index", NULL};
    const char *key =
        options->id_column ? record_key(record, options->id_column) : column_among(record, USUAL);
    if (!key && options->id_column) {
        column_fail(record, "ids", options->id_column, "id_column", error);
        return NULL;
    }
    json_t *value = json_object_get(record->fields, key);
    bool counts = value && !json_is_null(value) && (options->id_column || !json_is_array(value));
    json_t *id = counts ? json_pack("{s:O}", key, value) : json_object();
    (void)(id || FAIL_MEMORY(error));
    return id;
}
