#include "task/rows.h"

#include <stdlib.h>
#include <string.h>

#include "task/cells.h"
#include "task/columns.h"
#include "task/folds.h"

/* Columns are chosen once the rows that were read ahead take about this much memory. The rest of a
 * longer file must then bear the choice out. */
enum { AHEAD_BYTES = 64 * 1024 * 1024 };

Place row_place(const Row *row) {
    return (Place){row->file->path, row->line};
}

void row_free(Row *row) {
    for (size_t i = 0; i < MOST_ROLES; i++) {
        json_decref(row->cells[i]);
    }
    if (row->tokens) {
        bytes_free(&row->tokens->framed.tokens);
    }
    free(row->tokens);
    json_decref(row->id);
    json_decref(row->group);
    *row = (Row){0};
}

bool row_frame(const Row *row, const json_t *pair, const TaskSetup *setup, Framed *framed,
               Error *error) {
    return row->tokens ? pretokenized_frame(framed, framed_example(&row->tokens->framed),
                                            pretokenized_limit(setup), setup, error)
                       : framed_from_text(framed, row->cells[ROLE_INPUT], pair, setup, error);
}

bool row_fail(const Row *row, Error *error) {
    error_prefix(error, "%s:%zu: ", row->file->path, row->line);
    return false;
}

size_t rows_count(const Rows *rows) {
    return BYTES_COUNT(&rows->items, Row);
}

Row *rows_at(const Rows *rows, size_t index) {
    return &BYTES_ITEMS(&rows->items, Row)[index];
}

bool rows_add(Rows *rows, Row *row, Error *error) {
    bytes_append(&rows->items, row, sizeof *row);
    if (rows->items.failed) {
        row_free(row);
    }
    return !rows->items.failed || FAIL_MEMORY(error);
}

void rows_truncate(Rows *rows, size_t count) {
    for (size_t i = rows_count(rows); i > count; i--) {
        row_free(rows_at(rows, i - 1));
        bytes_truncate(&rows->items, (i - 1) * sizeof(Row));
    }
}

void rows_free(Rows *rows) {
    rows_truncate(rows, 0);
    bytes_free(&rows->items);
}

Tally rows_drop_without(Rows *rows, size_t role) {
    Tally dropped = {0};
    size_t count = rows_count(rows);
    for (size_t i = 0; i < count; i++) {
        Row row = *rows_at(rows, i);
        *rows_at(rows, i) = (Row){0};
        if (row.cells[role]) {
            *rows_at(rows, i - dropped.count) = row;
        } else {
            tally_add(&dropped, 1, row_place(&row));
            row_free(&row);
        }
    }
    rows_truncate(rows, count - dropped.count);
    return dropped;
}

RowFile *row_file_new(Task *task, const char *path, Error *error) {
    RowFile *file = arena_alloc(&task->strings, 1, sizeof *file);
    if (file) {
        file->path = arena_copy(&task->strings, path, strlen(path));
    }
    return (file && file->path) || FAIL_MEMORY(error) ? file : NULL;
}

static Record *ahead_at(const RowReader *reader, size_t index) {
    return &BYTES_ITEMS(&reader->ahead, Record)[index];
}

static void release(Record *record) {
    json_decref(record->fields);
    free((void *)record->item_lines);
    *record = (Record){0};
}

static bool keep_ahead(RowReader *reader, Record record, Error *error) {
    size_t items = json_array_size(json_object_iter_value(json_object_iter(record.fields)));
    size_t *lines = record.item_lines ? calloc(items + 1, sizeof *lines) : NULL;
    if (lines) {
        memcpy(lines, record.item_lines, items * sizeof *lines);
    }
    record.item_lines = lines;
    json_incref(record.fields);
    bytes_append(&reader->ahead, &record, sizeof record);
    if (reader->ahead.failed) {
        release(&record);
    }
    return !reader->ahead.failed || FAIL_MEMORY(error);
}

static void close_file(RowReader *reader) {
    for (size_t i = 0; i < BYTES_COUNT(&reader->ahead, Record); i++) {
        release(ahead_at(reader, i));
    }
    bytes_free(&reader->ahead);
    survey_free(&reader->survey);
    reader_close(reader->reader);
    reader->reader = NULL;
    reader->taken = 0;
}

static json_t *find_columns(const RowReader *reader, Listener listener, const char **id,
                            Error *error) {
    return columns_find((ColumnQuestion){reader->task, reader->split, &reader->survey,
                                         ahead_at(reader, 0), reader->before, listener},
                        id, error);
}

static bool start_rows(RowReader *reader, Error *error) {
    Task *task = reader->task;
    const char *id = NULL;
    json_decref(reader->before);
    reader->before = task->columns;
    task->columns = find_columns(reader, reader->listener, &id, error);
    reader->file = task->columns ? row_file_new(task, ahead_at(reader, 0)->path, error) : NULL;
    if (!reader->file) {
        return false;
    }
    reader->file->has_plain_lines = ahead_at(reader, 0)->is_line;
    reader->file->has_decimal_commas = ahead_at(reader, 0)->has_decimal_commas;
    reader->file->has_weights = reader->split != SPLIT_PREDICT &&
                                survey_find(&reader->survey, task->setup.options->weight_column);
    reader->file->id_key = id ? arena_copy(&task->strings, id, strlen(id)) : NULL;
    return (!id || reader->file->id_key || FAIL_MEMORY(error)) && task_name_classes(task, error);
}

/* A record that cannot be read ends the survey. Its error comes again when its turn has come. */
static bool open_file(RowReader *reader, Error *error) {
    const Task *task = reader->task;
    close_file(reader);
    const Options *options = task->setup.options;
    Header header = !options_given(options, "header") ? HEADER_UNKNOWN
                    : options->header                 ? HEADER_PRESENT
                                                      : HEADER_ABSENT;
    json_t *expected = columns_expected(task, reader->split);
    reader->reader =
        reader_open((ReadRequest){reader->paths.paths[reader->opened++],
                                  task->kind->contents[reader->split == SPLIT_PREDICT],
                                  options->encoding, reader->listener, header, expected},
                    error);
    json_decref(expected);
    bool ok = reader->reader != NULL;
    ReadResult result = READ_RECORD;
    Error later;
    for (Record record = {0};
         ok && !record.is_line && reader->survey.memory < AHEAD_BYTES &&
         (result = reader_next(reader->reader, &record, &later)) == READ_RECORD;) {
        ok = survey_add(&reader->survey, record.fields, error) && keep_ahead(reader, record, error);
    }
    if (ok && reader->survey.rows > 0 && !start_rows(reader, error)) {
        *error = result == READ_FAILED ? later : *error;
        return false;
    }
    return ok;
}

/* For a file with more rows than were read ahead. */
static bool confirm_columns(const RowReader *reader, Error *error) {
    const char *id = NULL;
    json_t *columns = find_columns(reader, (Listener){0}, &id, error);
    bool ok = columns && (json_equal(columns, reader->task->columns) ||
                          FAIL_INPUT(error,
                                     "%s: its first %zu rows suggest other columns than the whole "
                                     "file does; name them, as with --%s",
                                     reader->file->path, BYTES_COUNT(&reader->ahead, Record),
                                     reader->task->kind->roles[ROLE_INPUT].flag));
    json_decref(columns);
    return ok;
}

static ReadResult next_in_file(RowReader *reader, Record *record, Error *error) {
    size_t ahead = BYTES_COUNT(&reader->ahead, Record);
    if (reader->taken > 1 && reader->taken <= ahead) { /* the first is kept for messages */
        release(ahead_at(reader, reader->taken - 1));
    }
    if (reader->taken++ < ahead) {
        *record = *ahead_at(reader, reader->taken - 1);
        return READ_RECORD;
    }
    ReadResult result = reader_next(reader->reader, record, error);
    bool ok = result == READ_RECORD
                  ? record->is_line || survey_add(&reader->survey, record->fields, error)
                  : result == READ_END &&
                        (reader->survey.rows == ahead || confirm_columns(reader, error));
    return ok ? result : READ_FAILED;
}

static bool read_tokens(const RowReader *reader, const Record *record, Row *row, Error *error) {
    const Task *task = reader->task;
    row->tokens = calloc(1, sizeof *row->tokens);
    if (!(row->tokens || FAIL_MEMORY(error)) ||
        !pretokenized_read(row->tokens, record, &task->setup, error)) {
        return false;
    }
    /* A decoder's rows may end with anything, and its padding is often its end token. */
    if (reader->taken == 1 && task->setup.tokenizer && task->kind->head != HEAD_NEXT_TOKEN) {
        pretokenized_look_over(row->tokens, record, task->setup.tokenizer,
                               task->kind->head == HEAD_MASKED, reader->listener);
    }
    return true;
}

/* Within these limits, an update's sum of weights and its inverse both fit in f32. */
static bool read_weight(const Record *record, const char *name, Row *row, Error *error) {
    static const double LEAST = 1e-20;
    static const double MOST = 1e20;
    json_t *cell = cell_named(record, name);
    json_t *dotted = record->has_decimal_commas ? cell_with_point(cell) : NULL;
    double weight = 0;
    bool ok = cell_number(dotted ? dotted : cell, &weight) && weight >= 0 && weight <= MOST;
    json_decref(dotted);
    row->weight = ok && weight >= LEAST ? (float)weight : 0;
    if (!ok) {
        char *spelled = cell_is_empty(cell)
                            ? NULL
                            : json_dumps(cell, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        error_set(error, ERROR_INPUT,
                  "%s:%zu: the weight in \"%.200s\" is %.80s, but must be a number from 0 to %g",
                  record->path, record->line, name, spelled ? spelled : "missing", MOST);
        free(spelled);
    }
    return ok;
}

static bool read_group(const Record *record, const char *name, Row *row, Error *error) {
    const json_t *cell = cell_named(record, name);
    if (cell_is_empty(cell)) {
        return FAIL_INPUT(
            error,
            "%s:%zu: the row has nothing in \"%.200s\", so it belongs to no fold; fill it in",
            record->path, record->line, name);
    }
    Bytes text = {0};
    bool ok = true;
    if (json_is_real(cell)) { /* as a data frame has whole numbers once one was missing */
        bytes_printf(&text, "%.17g", json_real_value(cell));
    } else if (json_is_boolean(cell)) {
        bytes_printf(&text, "%d", json_is_true(cell));
    } else {
        ok = cell_append_text(record, name, &text, error);
    }
    row->group = json_take_text(&text, ok, error);
    return row->group != NULL;
}

static bool read_row(const RowReader *reader, const Record *record, Row *row, Error *error) {
    const ColumnRole *roles = reader->task->kind->roles;
    const json_t *columns = reader->task->columns;
    json_t *id = cell_named(record, reader->file->id_key);
    *row = (Row){reader->file, record->line, .id = json_is_null(id) ? NULL : json_incref(id)};
    bool ok = !pretokenized_names_ids(columns_name(columns, roles[ROLE_INPUT].key, 0)) ||
              read_tokens(reader, record, row, error);
    for (size_t i = row->tokens != NULL; ok && roles[i].key; i++) {
        CellSource source = {reader->task,
                             reader->split,
                             record,
                             row,
                             columns,
                             roles[i].key,
                             columns_name(columns, roles[i].key, 0),
                             row->tokens,
                             reader->strings};
        ok = roles[i].read(&source, &row->cells[i], error);
    }
    ok = ok && (!row->file->has_weights ||
                read_weight(record, reader->task->setup.options->weight_column, row, error));
    const char *group = reader->split == SPLIT_TRAIN ? folds_column(&reader->task->setup) : NULL;
    ok = ok && (!group || read_group(record, group, row, error));
    if (!ok) {
        row_free(row);
    }
    return ok;
}

ReadResult row_reader_next(RowReader *reader, Row *row, Error *error) {
    if (!reader->strings) {
        reader->strings = json_object();
        if (!(reader->strings || FAIL_MEMORY(error)) ||
            !file_list_expand(reader->files, &reader->paths, error)) {
            return READ_FAILED;
        }
    }
    Record record;
    ReadResult result = reader->reader ? next_in_file(reader, &record, error) : READ_END;
    while (result == READ_END && reader->opened < reader->paths.count) {
        result = open_file(reader, error) ? next_in_file(reader, &record, error) : READ_FAILED;
    }
    return result != READ_RECORD || read_row(reader, &record, row, error) ? result : READ_FAILED;
}

void row_reader_close(RowReader *reader) {
    close_file(reader);
    file_list_free(&reader->paths);
    json_decref(reader->before);
    json_decref(reader->strings);
}

bool rows_read(Task *task, Split split, const char *files, size_t limit, Error *error) {
    RowReader reader = {task, split, files, task->setup.listener, .reader = NULL};
    ReadResult result = READ_RECORD;
    for (Row row; result == READ_RECORD && rows_count(&task->rows[split]) < limit;) {
        result = row_reader_next(&reader, &row, error);
        if (result == READ_RECORD && !rows_add(&task->rows[split], &row, error)) {
            result = READ_FAILED;
        }
    }
    row_reader_close(&reader);
    return result != READ_FAILED;
}
