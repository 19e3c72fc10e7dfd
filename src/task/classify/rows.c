/* Reads a split's rows, with their labels still as the file has them. */
#include <string.h>
#include <strings.h>

#include "base/strings.h"
#include "data/read/conll_row.h"
#include "task/classify/submission.h"
#include "task/pretokenized.h"

typedef struct {
    Classify *classify;
    Split split;
    bool needs_labels;
    const char *path; /* a lasting copy of the record's */
    size_t empty_count;
    Place first_empty;
} Reading;

/* Null is the empty text, a whole number its digits, and a list its strings between spaces. */
static bool append_text(const json_t *cell, Bytes *text) {
    if (json_is_integer(cell)) {
        bytes_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(cell));
    }
    size_t count =
        json_is_array(cell) ? json_array_size(cell) : !json_is_null(cell) && !json_is_integer(cell);
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_is_array(cell) ? json_array_get(cell, i) : cell;
        if (!json_is_string(item)) {
            return false;
        }
        bytes_printf(text, "%s%s", i > 0 ? " " : "", json_string_value(item));
    }
    return true;
}

static json_t *joined_text(const Record *record, const json_t *columns, const char *delimiter,
                           Error *error) {
    Bytes text = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(columns); i++) {
        bytes_printf(&text, "%s", i > 0 ? delimiter : "");
        const char *name = json_string_value(json_array_get(columns, i));
        const json_t *cell = record_field(record, name);
        ok = cell ? append_text(cell, &text) ||
                        FAIL_INPUT(error, "%s:%zu: \"%s\" must be text; write it in quotes",
                                   record->path, record->line, name)
                  : column_fail(record, "text", name, "text_column_names", error);
    }
    json_t *string = ok && !text.failed ? json_stringn(bytes_text(&text), text.size) : NULL;
    (void)(string || !ok || FAIL_MEMORY(error));
    bytes_free(&text);
    return string;
}

/* A new reference to the quoted text or the number that `text` starts with, or NULL. */
static json_t *parse_item(const char *text, const char **end) {
    if (*text == '\'' || *text == '"') {
        const char *close = strchr(text + 1, *text);
        *end = close ? close + 1 : text;
        return close ? json_stringn(text + 1, (size_t)(close - text - 1)) : NULL;
    }
    *end = text + strcspn(text, ", \n]");
    json_t *word = json_stringn(text, (size_t)(*end - text));
    double number = 0;
    bool is_number = word && classify_number(word, &number);
    json_decref(word);
    return is_number ? json_real(number) : NULL;
}

/* A table holds a list as its JSON, or as Python prints it, or NumPy, which has no commas.
 * `text` has brackets at both ends. NULL if it is none of these. */
static json_t *parse_list(const char *text, size_t size) {
    json_t *list = json_loadb(text, size, 0, NULL);
    if (list) {
        return list;
    }
    list = json_array();
    const char *next = text + 1 + strspn(text + 1, " ");
    while (next != text + size - 1) {
        if (json_array_append_new(list, parse_item(next, &next)) != 0) {
            json_decref(list);
            return NULL;
        }
        next += strspn(next, ", \n");
    }
    return list;
}

/* A new reference, or NULL for an empty cell. */
static json_t *read_cell(json_t *cell) {
    if (!json_is_string(cell)) {
        return json_is_null(cell) ? NULL : json_incref(cell);
    }
    Cell trimmed;
    trimmed.text = string_trim(json_string_value(cell), &trimmed.size);
    trimmed = cell_trim(trimmed); /* no-break spaces too */
    const char *text = trimmed.text;
    size_t size = trimmed.size;
    json_t *list =
        size > 1 && text[0] == '[' && text[size - 1] == ']' ? parse_list(text, size) : NULL;
    return list || size == 0 ? list : json_stringn(text, size);
}

/* A column for each class gives an object, unless its cells are all empty or, as for the rows
 * that a competition does not score, all -1. */
static json_t *read_label(const Record *record, const Columns *columns) {
    json_t *label = columns->by_class ? json_object() : NULL;
    bool is_hidden = true;
    for (size_t i = 0; i < json_array_size(columns->label); i++) {
        const char *name = json_string_value(json_array_get(columns->label, i));
        json_t *cell = read_cell(record_field(record, name));
        if (!columns->by_class) {
            return cell;
        }
        double number = 0;
        is_hidden &= !cell || (classify_number(cell, &number) && number == -1);
        json_object_set_new(label, name, cell ? cell : json_string(""));
    }
    if (is_hidden) {
        json_decref(label);
    }
    return is_hidden ? NULL : label;
}

static bool names_a_measure(const Columns *columns) {
    const char *name = json_string_value(json_array_get(columns->label, 0));
    return name && (strcasestr(name, "score") || strcasecmp(name, "rating") == 0);
}

static bool is_blank(const json_t *text) {
    size_t size = 1;
    if (text) {
        string_trim(json_string_value(text), &size);
    }
    return size == 0;
}

static void free_row(TextRow row) {
    json_decref(row.text);
    bytes_free(&row.tokens.tokens);
    json_decref(row.pair);
    json_decref(row.label);
    json_decref(row.id);
}

static bool read_id(const Classify *classify, const Record *record, TextRow *row, Error *error) {
    Options options = *classify->task.setup.options;
    const char *submitted =
        classify->submission ? submission_id_column(classify->submission) : NULL;
    if (!options.id_column && submitted && record_field(record, submitted)) {
        options.id_column = submitted;
    }
    row->id = record_id(record, &options, error);
    return row->id != NULL;
}

static bool read_text(const Classify *classify, Visit visit, TextRow *row, Error *error) {
    const Columns *columns = &classify->columns;
    if (columns->are_tokens) {
        TokenRow read = {0};
        bool ok = tokenized_read(&read, visit.record, &classify->task.setup, error);
        if (ok && visit.starts_file) {
            tokenized_look_over(&read, visit.record, &classify->task.setup, false);
        }
        row->tokens = read.framed;
        return ok;
    }
    row->text = joined_text(visit.record, columns->text, columns->delimiter, error);
    row->pair =
        row->text && columns->pair ? joined_text(visit.record, columns->pair, "", error) : NULL;
    return row->text && (row->pair || !columns->pair);
}

static bool read_row(void *context, Visit visit, Error *error) {
    Reading *reading = context;
    Classify *classify = reading->classify;
    const Record *record = visit.record;
    Columns *columns = &classify->columns;
    if (visit.starts_file) {
        reading->path = arena_copy(&classify->paths, record->path, strlen(record->path));
        if (!reading->path) {
            return FAIL_MEMORY(error);
        }
        if (!columns_find(columns, &classify->task, reading->split, record, reading->needs_labels,
                          error)) {
            return false;
        }
        classify->has_class_columns |= columns->by_class;
    }
    TextRow row = {.place = {reading->path, record->line},
                   .label = read_label(record, columns),
                   .has_decimal_commas = record->has_decimal_commas || names_a_measure(columns)};
    bool ok = read_text(classify, visit, &row, error) &&
              (reading->split != SPLIT_PREDICT || read_id(classify, record, &row, error));
    if (ok && (is_blank(row.text) || is_blank(row.pair)) && reading->empty_count++ == 0) {
        reading->first_empty = row.place;
    }
    if (ok) {
        BYTES_PUSH(&classify->files[reading->split], TextRow, row);
        ok = !classify->files[reading->split].failed || FAIL_MEMORY(error);
    }
    if (!ok) {
        free_row(row);
    }
    return ok;
}

bool classify_read_rows(Classify *classify, Split split, bool needs_labels, Error *error) {
    const TaskSetup *setup = &classify->task.setup;
    Reading reading = {.classify = classify, .split = split, .needs_labels = needs_labels};
    if (!classify->columns.text && classify_keeps_head(classify)) {
        columns_recall(&classify->columns, setup->model);
    }
    /* All of the training file names the classes, and may be shuffled or split. */
    size_t limit = split == SPLIT_TRAIN ? SIZE_MAX : split_info(setup->options, split).limit;
    if (!records_visit(
            setup, (RecordVisitor){split, CONTENT_TABLE, limit, read_row, &reading, NULL}, error)) {
        return false;
    }
    if (reading.empty_count > 0) {
        event_warning(setup->listener, "%s:%zu: a text is empty; such rows are kept (%zu in all)",
                      reading.first_empty.path, reading.first_empty.line, reading.empty_count);
    }
    return true;
}

void classify_free_rows(Classify *classify) {
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        for (size_t i = 0; i < BYTES_COUNT(&classify->files[split], TextRow); i++) {
            free_row(BYTES_ITEMS(&classify->files[split], TextRow)[i]);
        }
        bytes_free(&classify->files[split]);
        bytes_free(&classify->taken[split]);
    }
    columns_free(&classify->columns);
    arena_free(&classify->paths);
}
