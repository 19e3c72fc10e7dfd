/* Labels as people write them: marks for "no label", decimal commas, and several in one cell. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/strings.h"
#include "data/read/cell.h"
#include "task/cells.h"
#include "task/classify/classify.h"

static const char DIGITS[] = "0123456789";

/* A new reference, or NULL for an empty cell. */
static json_t *read_cell(json_t *cell) {
    json_t *list = cell_list(cell);
    if (list || !json_is_string(cell)) {
        return list || json_is_null(cell) ? list : json_incref(cell);
    }
    Cell trimmed;
    trimmed.text = string_trim(json_string_value(cell), &trimmed.size);
    trimmed = cell_trim(trimmed); /* no-break spaces too */
    return trimmed.size > 0 ? json_stringn(trimmed.text, trimmed.size) : NULL;
}

/* A column for each class gives an object, unless its cells are all empty or, as for the rows
 * that a competition does not score, all -1. */
bool classify_read_label(const CellSource *source, json_t **cell, Error *error) {
    if (!json_is_true(json_object_get(source->columns, COLUMNS_BY_CLASS))) {
        *cell = read_cell(cell_named(source->record, source->name));
        return true;
    }
    source->task->labels.keeps_order = true;
    json_t *label = json_object();
    bool is_hidden = true;
    bool is_measured = source->task->setup.options->do_regression && source->split != SPLIT_PREDICT;
    bool ok = true;
    for (size_t i = 0; ok && i < columns_count(source->columns, source->key); i++) {
        const char *name = columns_name(source->columns, source->key, i);
        json_t *value = read_cell(cell_named(source->record, name));
        double number = 0;
        is_hidden &= !value || (!is_measured && cell_number(value, &number) && number == -1);
        ok = json_object_set_new(label, name, value ? value : json_string("")) == 0;
    }
    *cell = is_hidden ? NULL : json_incref(label);
    json_decref(label);
    return ok || FAIL_MEMORY(error);
}

Row *classify_any_row(const Classify *classify, size_t index) {
    for (const Rows *rows = classify->task.rows; rows < classify->task.rows + SPLIT_COUNT; rows++) {
        if (index < rows_count(rows)) {
            return rows_at(rows, index);
        }
        index -= rows_count(rows);
    }
    return NULL;
}

/* Numbers that have been through a table come as 1.0, which is the class 1. */
json_t *classify_class_of_cell(json_t *cell, const LabelList *list) {
    const char *text = json_string_value(cell);
    if (text && json_object_get(list->places, text)) {
        return json_incref(cell);
    }
    if (text) {
        size_t whole = (text[0] == '-') + strspn(text + (text[0] == '-'), DIGITS);
        bool has_zeros = whole > 0 && text[whole] == '.' && text[whole + 1] &&
                         !text[whole + 1 + strspn(text + whole + 1, "0")];
        return has_zeros ? json_stringn(text, whole) : text[0] ? json_incref(cell) : NULL;
    }
    return json_is_integer(cell)   ? json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(cell))
           : json_is_real(cell)    ? json_sprintf("%.15g", json_real_value(cell))
           : json_is_boolean(cell) ? json_string(json_is_true(cell) ? "True" : "False")
                                   : NULL;
}

/* The different labels, less those that are known to be classes. */
typedef struct {
    Classify *classify;
    const Options *options;
    json_t *rows;      /* label -> the index of the first row that has it */
    size_t first_size; /* the rows of the first split that has labels end here */
    bool knows_classes;
} Spellings;

static const Row *row_of(const Spellings *spellings, const json_t *index) {
    return classify_any_row(spellings->classify, (size_t)json_integer_value(index));
}

static void collect(Spellings *spellings) {
    const Task *task = &spellings->classify->task;
    const Model *saved = task_saved_model(task);
    Row *row = NULL;
    json_object_clear(spellings->rows);
    for (size_t i = 0; (row = classify_any_row(spellings->classify, i)); i++) {
        json_t *name = classify_class_of_cell(row->cells[CLASSIFY_LABEL], &task->label_list);
        if (name && !json_object_get(spellings->rows, json_string_value(name))) {
            json_object_set_new(spellings->rows, json_string_value(name),
                                json_integer((json_int_t)i));
        }
        json_decref(name);
    }
    const json_t *known[] = {task->label_list.names, saved ? saved->stored_labels : NULL};
    spellings->knows_classes = known[0] || known[1];
    for (size_t list = 0; list < COUNT_OF(known); list++) {
        for (size_t i = 0; i < json_array_size(known[list]); i++) {
            json_object_del(spellings->rows, json_string_at(known[list], i));
        }
    }
    spellings->first_size = 0;
    for (Split split = 0; split < SPLIT_COUNT && spellings->first_size == 0; split++) {
        spellings->first_size = rows_count(&task->rows[split]);
    }
}

typedef enum { MARK_NONE, MARK_SIGN, MARK_WORD, MARK_NAME_TOO } Mark;

static Mark mark_of(const char *label) {
    static const char *const WORDS[] = {"NA", "N/A", "#N/A", "<NA>", "NaN", "null"};
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        if (strcasecmp(label, WORDS[i]) == 0) {
            return MARK_WORD;
        }
    }
    return strlen(label) < 3 && !label[strspn(label, "-?")] ? MARK_SIGN
           : strcasecmp(label, "None") == 0                 ? MARK_NAME_TOO
                                                            : MARK_NONE;
}

/* What the labels are like that are no such mark. */
typedef struct {
    size_t names, codes, signs;
    double lowest, highest; /* of the numbers but -1 */
} Company;

static Company company_of(const Spellings *spellings) {
    Company company = {0};
    const char *label = NULL;
    json_t *index = NULL;
    json_object_foreach (spellings->rows, label, index) {
        double number = 0;
        if (mark_of(label) || (size_t)json_integer_value(index) >= spellings->first_size) {
            continue;
        }
        if (cell_number(row_of(spellings, index)->cells[CLASSIFY_LABEL], &number)) {
            company.lowest = number < company.lowest && number != -1 ? number : company.lowest;
            company.highest = number > company.highest ? number : company.highest;
        } else if (label[strspn(label, "0123456789,.- ")]) {
            company.names++;
            company.codes += !label[strspn(label, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")];
            company.signs += ispunct((unsigned char)label[0]) && strlen(label) < 3;
        }
    }
    return company;
}

/* Adds the labels that mean "no label" to the set. A mark is a class only among its like: "NA"
 * beside "EU", "-" beside "+", and -1 beside 0 and 1. */
static bool find_missing(const Spellings *spellings, json_t *missing, Error *error) {
    Company company = company_of(spellings);
    bool are_classes = !spellings->options->do_regression;
    const char *label = NULL;
    json_t *index = NULL;
    json_object_foreach (spellings->rows, label, index) {
        are_classes &= !strchr(label, '.');
    }
    json_object_foreach (spellings->rows, label, index) {
        Mark mark = mark_of(label);
        bool is_open =
            !spellings->knows_classes && (size_t)json_integer_value(index) < spellings->first_size;
        bool is_in_doubt = mark ? mark == MARK_WORD && company.names > 0 &&
                                      (company.codes == 0 || !string_equal(label, "NA"))
                                : string_equal(label, "-1") && are_classes && company.names == 0 &&
                                      company.lowest == 0 && company.highest > 1;
        if (is_open && is_in_doubt) {
            Place place = row_place(row_of(spellings, index));
            return FAIL_INPUT(error,
                              "%s:%zu: the label \"%s\" could be a class, or mean that the row has "
                              "none. To say what you mean, add --missing_labels='%s' to leave such "
                              "rows out, or --missing_labels '' for a class",
                              place.path, place.line, label, label);
        }
        if (mark && (!is_open || (mark == MARK_SIGN ? company.signs : company.names) == 0)) {
            json_object_set_new(missing, label, json_true());
        }
    }
    return true;
}

static bool drop_missing(Spellings *spellings, Error *error) {
    const char *given = spellings->options->missing_labels;
    json_t *missing = json_object();
    json_t *names = options_split(given);
    for (size_t i = 0; i < json_array_size(names); i++) {
        json_object_set_new(missing, json_string_at(names, i), json_true());
    }
    bool ok = given || find_missing(spellings, missing, error);
    Row *row = NULL;
    for (size_t i = 0;
         ok && json_object_size(missing) > 0 && (row = classify_any_row(spellings->classify, i));
         i++) {
        json_t *name = classify_class_of_cell(row->cells[CLASSIFY_LABEL], &(LabelList){0});
        if (json_object_get(missing, json_string_value(name))) {
            json_decref(row->cells[CLASSIFY_LABEL]);
            row->cells[CLASSIFY_LABEL] = NULL;
        }
        json_decref(name);
    }
    const char *label = NULL;
    json_t *value = NULL;
    json_object_foreach (missing, label, value) {
        json_object_del(spellings->rows, label);
    }
    json_decref(names);
    json_decref(missing);
    return ok;
}

bool classify_read_spellings(Classify *classify, Error *error) {
    Task *task = &classify->task;
    Spellings spellings = {classify, task->setup.options, json_object(), 0, false};
    const char *delimiter = task->setup.options->label_delimiter;
    delimiter = delimiter ? delimiter
                          : json_string_value(json_object_get(task_saved_settings(task),
                                                              SETTINGS_LABEL_DELIMITER));
    if (delimiter) {
        json_object_set_new(task->settings, SETTINGS_LABEL_DELIMITER, json_string(delimiter));
    }
    collect(&spellings);
    bool ok = drop_missing(&spellings, error) &&
              (delimiter ? classify_split_labels(classify, delimiter, error)
                         : classify_judge_separators(classify, spellings.rows, error));
    json_decref(spellings.rows);
    return ok;
}
