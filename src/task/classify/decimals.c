/* Labels such as 3,5: numbers with a decimal comma, or else lists of two classes. */
#include <string.h>

#include "base/strings.h"
#include "task/classify/classify.h"

static const char DIGITS[] = "0123456789";

typedef struct {
    size_t cells;
    size_t numbers; /* with commas too */
    size_t commas;
    bool is_no_list; /* one of those with a comma could not be a list */
    bool has_lists;  /* such as 1,3,5 */
    const TextRow *first_comma;
    const char *first_comma_text;
    const TextRow *first_point;
} Survey;

/* A new reference to the cell with a point for its comma, or NULL if that makes no number. */
static json_t *with_point(const json_t *cell) {
    const char *text = json_string_value(cell);
    const char *comma = text && json_string_length(cell) < 64 ? strchr(text, ',') : NULL;
    json_t *dotted = comma ? json_sprintf("%.*s.%s", (int)(comma - text), text, comma + 1) : NULL;
    double number = 0;
    if (dotted && !classify_number(dotted, &number)) {
        json_decref(dotted);
        return NULL;
    }
    return dotted;
}

/* No list of classes has a sign, a leading zero or one class twice. */
static bool cannot_be_list(const char *text) {
    const char *second = strchr(text, ',') + 1;
    size_t size = strspn(second, DIGITS);
    return text + strspn(text, DIGITS) + 1 != second || second[size] ||
           (size > 1 && second[0] == '0') ||
           (text + size + 1 == second && strncmp(text, second, size) == 0);
}

static void survey_cell(Survey *found, const TextRow *row, const json_t *cell) {
    const char *text = json_is_string(cell) ? json_string_value(cell) : "";
    json_t *dotted = with_point(cell);
    double number = 0;
    bool is_number = classify_number(cell, &number);
    found->cells += !json_is_string(cell) || text[0];
    found->numbers += is_number || dotted;
    found->has_lists |= !dotted && strchr(text, ',') && !text[strspn(text, "0123456789, ")];
    if (is_number && strchr(text, '.') && !found->first_point) {
        found->first_point = row;
    }
    if (dotted && found->commas++ == 0) {
        found->first_comma = row;
        found->first_comma_text = text;
    }
    found->is_no_list |= dotted && (row->has_decimal_commas || cannot_be_list(text));
    json_decref(dotted);
}

static Survey survey(const Classify *classify) {
    Survey found = {0};
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        for (size_t i = 0; i < BYTES_COUNT(&classify->files[split], TextRow); i++) {
            const TextRow *row = &BYTES_ITEMS(&classify->files[split], TextRow)[i];
            const char *name = NULL;
            json_t *cell = NULL;
            json_object_foreach (row->label, name, cell) {
                survey_cell(&found, row, cell);
            }
            if (row->label && !json_is_object(row->label)) {
                survey_cell(&found, row, row->label);
            }
        }
    }
    return found;
}

static void put_points(TextRow *row) {
    const char *name = NULL;
    json_t *cell = NULL;
    json_object_foreach (row->label, name, cell) {
        json_t *dotted = with_point(cell);
        if (dotted) {
            json_object_set_new(row->label, name, dotted);
        }
    }
    json_t *dotted = with_point(row->label);
    if (dotted) {
        json_decref(row->label);
        row->label = dotted;
    }
}

/* Other fractions in the same column would have a comma too. */
static bool check_one_mark(Survey found, Error *error) {
    const TextRow *point = found.first_point;
    const TextRow *comma = found.first_comma;
    return !point || point->place.path != comma->place.path ||
           FAIL_INPUT(error,
                      "%s:%zu: the label \"%s\" has a comma, but one on line %zu has a point; use "
                      "one decimal mark, and none between thousands",
                      comma->place.path, comma->place.line, found.first_comma_text,
                      point->place.line);
}

bool classify_read_decimal_commas(Classify *classify, Error *error) {
    const TaskSetup *setup = &classify->task.setup;
    const Options *options = setup->options;
    Survey found = survey(classify);
    bool keeps_head = classify_keeps_head(classify);
    bool wants_numbers =
        options->do_regression || options->soft_labels || classify->has_class_columns ||
        (options->task_name && string_equal(options->task_name, "stsb")) ||
        (keeps_head &&
         (json_array_size(setup->model->stored_labels) == 1 || columns_were_soft(setup->model)));
    bool may_be_numbers =
        2 * found.numbers > found.cells && !options_given(options, "do_regression");
    bool are_numbers = wants_numbers || (may_be_numbers && found.is_no_list && !found.has_lists);
    if (!found.commas || (!are_numbers && (keeps_head || !may_be_numbers))) {
        return true;
    }
    Place place = found.first_comma->place;
    if (!are_numbers) {
        return FAIL_INPUT(error,
                          "%s:%zu: the label \"%s\" may be a number or a list; add --do_regression "
                          "for a decimal comma, or put lists in brackets",
                          place.path, place.line, found.first_comma_text);
    }
    if (!check_one_mark(found, error)) {
        return false;
    }
    event_note(setup->listener,
               "%s:%zu: the comma in the label \"%s\" is read as a decimal point (%zu in all)",
               place.path, place.line, found.first_comma_text, found.commas);
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        for (size_t i = 0; i < BYTES_COUNT(&classify->files[split], TextRow); i++) {
            put_points(&BYTES_ITEMS(&classify->files[split], TextRow)[i]);
        }
    }
    return true;
}
