/* A label such as "3,5" or "anger,fear": a number, several classes, or the name of one. */
#include <string.h>
#include <strings.h>

#include "base/strings.h"
#include "task/cells.h"
#include "task/classify/classify.h"

static const char DIGITS[] = "0123456789";

/* A new list of the parts that are not empty, without the spaces around them. */
static json_t *split(const char *text, const char *delimiter) {
    json_t *parts = json_array();
    for (const char *end = text; end; text = end ? end + strlen(delimiter) : NULL) {
        end = strstr(text, delimiter);
        text += strspn(text, delimiter[0] == ' ' ? "" : " ");
        size_t size = end ? (size_t)(end - text) : strlen(text);
        while (size > 0 && text[size - 1] == ' ') {
            size--;
        }
        if (size > 0) {
            json_array_append_new(parts, json_stringn(text, size));
        }
    }
    return parts;
}

bool classify_split_labels(Classify *classify, const char *delimiter, Error *error) {
    Row *row = NULL;
    for (size_t i = 0; *delimiter && (row = classify_any_row(classify, i)); i++) {
        json_t *label = row->cells[CLASSIFY_LABEL];
        if (json_is_string(label)) {
            row->cells[CLASSIFY_LABEL] = split(json_string_value(label), delimiter);
            json_decref(label);
            if (!row->cells[CLASSIFY_LABEL]) {
                return FAIL_MEMORY(error);
            }
        }
    }
    return true;
}

/* No list of classes has a sign, a leading zero or one class twice. */
static bool cannot_be_list(const char *text) {
    const char *second = strchr(text, ',') + 1;
    size_t size = strspn(second, DIGITS);
    return text + strspn(text, DIGITS) + 1 != second || second[size] ||
           (size > 1 && second[0] == '0') ||
           (text + size + 1 == second && strncmp(text, second, size) == 0);
}

typedef struct {
    Tally commas, points;
    const char *example;
    size_t others; /* that are no number, even with a decimal comma */
    bool is_no_list;
} Decimals;

/* Counts the cell, or gives it a point for its comma. */
static void see_cell(Decimals *found, const Row *row, json_t *cell, bool converts) {
    json_t *dotted = cell_with_point(cell);
    const char *text = json_string_value(cell);
    bool is_number = cell_number(cell, &(double){0});
    found->others += !dotted && !is_number;
    tally_add(&found->points, is_number && text && strchr(text, '.'), row_place(row));
    found->example = found->commas.count == 0 ? text : found->example;
    tally_add(&found->commas, dotted != NULL, row_place(row));
    found->is_no_list |= dotted && text && (row->file->has_decimal_commas || cannot_be_list(text));
    if (dotted && converts) {
        json_string_set(cell, json_string_value(dotted));
    }
    json_decref(dotted);
}

static Decimals see_decimals(const Classify *classify, bool converts) {
    Decimals found = {0};
    Row *row = NULL;
    for (size_t i = 0; (row = classify_any_row(classify, i)); i++) {
        json_t *label = row->cells[CLASSIFY_LABEL];
        const char *name = NULL;
        json_t *cell = NULL;
        json_object_foreach (label, name, cell) {
            see_cell(&found, row, cell, converts);
        }
        if (label && !json_is_object(label)) {
            see_cell(&found, row, label, converts);
        }
    }
    return found;
}

static bool wants_numbers(const Task *task) {
    const Options *options = task->setup.options;
    const Model *saved = task_saved_model(task);
    return options->do_regression || options->soft_labels || task->labels.keeps_order ||
           (options->task_name && string_equal(options->task_name, "stsb")) ||
           (saved && json_array_size(saved->stored_labels) == 1) ||
           json_is_true(json_object_get(task_saved_settings(task), SETTINGS_SOFT));
}

/* A comma is a decimal one where only a number fits. */
static bool read_decimals(Classify *classify, Error *error) {
    const Task *task = &classify->task;
    Decimals found = see_decimals(classify, false);
    const char *column = columns_name(task->columns, task->kind->roles[CLASSIFY_LABEL].key, 0);
    bool is_measure = column && (strcasestr(column, "score") || strcasecmp(column, "rating") == 0);
    bool is_open = found.others == 0 && !options_given(task->setup.options, "do_regression") &&
                   !task_saved_model(task) && !task->label_list.names;
    Place place = found.commas.first;
    if (found.commas.count == 0 || !(wants_numbers(task) || is_open)) {
        return true;
    }
    if (!wants_numbers(task) && !found.is_no_list && !is_measure) {
        return FAIL_INPUT(error,
                          "%s:%zu: the label \"%s\" could be a number or a list. To say what you "
                          "mean, add --label_delimiter , for several classes, or --do_regression "
                          "true for a decimal comma",
                          place.path, place.line, found.example);
    }
    if (found.points.count > 0 && found.points.first.path == place.path) {
        return FAIL_INPUT(error,
                          "%s:%zu: the label \"%s\" has a comma, but one on line %zu has a point; "
                          "use one decimal mark, and none between thousands",
                          place.path, place.line, found.example, found.points.first.line);
    }
    event_note(task->setup.listener,
               "%s:%zu: the comma in the label \"%s\" is read as a decimal point (%zu in all)",
               place.path, place.line, found.example, found.commas.count);
    see_decimals(classify, true);
    return true;
}

/* The first label that looks like a list with this delimiter, or NULL. Names often hold spaces and
 * slashes, so then each part must be a label by itself; otherwise one part that recurs is enough.
 */
static const char *find_list(json_t *labels, const json_t *classes, const char *delimiter) {
    json_t *counts = json_object();
    const char *found = NULL;
    for (size_t i = 0; i < json_array_size(classes); i++) {
        json_object_set_new(counts, json_string_at(classes, i), json_integer(1));
    }
    for (int pass = 0; pass < 2; pass++) {
        const char *label = NULL;
        json_t *index = NULL;
        json_object_foreach (labels, label, index) {
            json_t *parts = split(label, delimiter);
            size_t count = json_array_size(parts);
            size_t recurring = 0;
            for (size_t i = 0; i < count; i++) {
                const char *part = json_string_at(parts, i);
                json_int_t seen = json_integer_value(json_object_get(counts, part));
                bool counts_here = strchr(",;|", *delimiter) || count == 1;
                json_object_set_new(counts, part, json_integer(seen + (pass == 0 && counts_here)));
                recurring += seen > counts_here;
            }
            bool is_list =
                pass == 1 && count > 1 && recurring >= (strchr(",;|", *delimiter) ? 1 : count);
            found = found || !is_list ? found : label;
            json_decref(parts);
        }
    }
    json_decref(counts);
    return found;
}

bool classify_judge_separators(Classify *classify, json_t *labels, Error *error) {
    static const char *const DELIMITERS[] = {",", ";", "|", "/", "+", " "};
    const Task *task = &classify->task;
    const Model *saved = task_saved_model(task);
    if (!read_decimals(classify, error)) {
        return false;
    }
    const char *label = NULL;
    json_t *index = NULL;
    void *next = NULL;
    json_object_foreach_safe(labels, next, label, index) {
        const Row *row = classify_any_row(classify, (size_t)json_integer_value(index));
        if (cell_number(row->cells[CLASSIFY_LABEL], &(double){0}) && strpbrk(label, ",.e")) {
            json_object_del(labels, label);
        }
    }
    for (size_t i = 0; i < COUNT_OF(DELIMITERS) && !wants_numbers(task); i++) {
        const char *list =
            find_list(labels, saved ? saved->stored_labels : task->label_list.names, DELIMITERS[i]);
        if (list) {
            const Row *row = classify_any_row(
                classify, (size_t)json_integer_value(json_object_get(labels, list)));
            return FAIL_INPUT(error,
                              "%s:%zu: the label \"%.200s\" could be one class or several. To say "
                              "what you mean, add --label_delimiter '%s' for several, or "
                              "--label_delimiter '' for one",
                              row->file->path, row->line, list, DELIMITERS[i]);
        }
    }
    return true;
}
