/* What kind of problem the labels pose, and each label in the form that this kind has. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/strings.h"
#include "task/classify/classify.h"

bool classify_number(const json_t *value, double *number) {
    const char *text = json_string_value(value);
    if (!text) {
        *number = json_is_true(value) ? 1 : json_number_value(value);
        return json_is_number(value) || json_is_boolean(value);
    }
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0) {
        *number = strcasecmp(text, "true") == 0;
        return true;
    }
    char *end = NULL;
    *number = strtod(text, &end);
    return text[0] && !*end && !text[strspn(text, "0123456789+-.eE")] && isfinite(*number);
}

/* What a split's labels look like. */
typedef struct {
    size_t count;
    size_t collections; /* lists, or columns */
    size_t numbers;
    size_t fractions;
    size_t minus_ones;
    size_t vector_size; /* if all are lists of this many numbers from 0 to 1, or else 0 */
} Survey;

static bool is_vector(const json_t *list, size_t size) {
    bool fits = json_array_size(list) == size && size > 1;
    for (size_t i = 0; fits && i < size; i++) {
        double value = json_number_value(json_array_get(list, i));
        fits = json_is_number(json_array_get(list, i)) && value >= 0 && value <= 1;
    }
    return fits;
}

static Survey survey(const Bytes *rows) {
    Survey found = {0};
    for (size_t i = 0; i < BYTES_COUNT(rows, TextRow); i++) {
        const TextRow *row = &BYTES_ITEMS(rows, TextRow)[i];
        if (!row->label) {
            continue;
        }
        double number = 0;
        bool is_number = classify_number(row->label, &number);
        found.collections += json_is_array(row->label) || json_is_object(row->label);
        found.numbers += is_number;
        found.fractions += is_number && number != floor(number);
        found.minus_ones += is_number && number == -1;
        size_t size = found.count++ == 0 ? json_array_size(row->label) : found.vector_size;
        found.vector_size = is_vector(row->label, size) ? size : 0;
    }
    return found;
}

static bool recall_problem(Classify *classify, Survey found, Error *error) {
    const TaskSetup *setup = &classify->task.setup;
    const char *type = json_string_value(json_object_get(setup->model->json, "problem_type"));
    size_t outputs = json_array_size(setup->model->stored_labels);
    if (type ? string_equal(type, "multi_label_classification") : found.collections > 0) {
        classify->problem = PROBLEM_MULTI;
    } else if (outputs == 1) {
        classify->problem = PROBLEM_REGRESSION;
    } else if (type && string_equal(type, "regression") && outputs > 1) {
        return FAIL_INPUT(error,
                          "%s predicts %zu numbers a row, but a regression here has one; add "
                          "--train_file and --do_train for a new head",
                          setup->options->model_name_or_path, outputs);
    } else {
        bool is_soft = columns_were_soft(setup->model) && found.collections + found.fractions > 0;
        classify->problem = is_soft ? PROBLEM_SOFT : PROBLEM_SINGLE;
    }
    return true;
}

static bool decide_problem(Classify *classify, Survey found, Error *error) {
    const Options *options = classify->task.setup.options;
    if (options->soft_labels || options->do_regression) {
        classify->problem = options->soft_labels ? PROBLEM_SOFT : PROBLEM_REGRESSION;
        return true;
    }
    if (classify_keeps_head(classify)) {
        return recall_problem(classify, found, error);
    }
    /* A few words among fractions are mistakes to point out, not a reason to make classes. */
    bool may_be_values = found.numbers * 2 > found.count &&
                         !options_given(options, "do_regression") && !options->label_list;
    bool is_similarity = options->task_name && string_equal(options->task_name, "stsb");
    if (found.collections > 0) {
        classify->problem = PROBLEM_MULTI;
    } else {
        bool are_values = may_be_values && (found.fractions > 0 || is_similarity);
        classify->problem = are_values ? PROBLEM_REGRESSION : PROBLEM_SINGLE;
    }
    return true;
}

/* Numbers that have been through a table come as 1.0, which is the class 1. */
static json_t *class_name(json_t *value, const LabelList *list) {
    const char *text = json_string_value(value);
    if (text && json_object_get(list->places, text)) {
        return json_incref(value);
    }
    if (text) {
        size_t whole = (text[0] == '-') + strspn(text + (text[0] == '-'), "0123456789");
        bool has_zeros = whole > 0 && text[whole] == '.' && text[whole + 1] &&
                         !text[whole + 1 + strspn(text + whole + 1, "0")];
        return has_zeros ? json_stringn(text, whole) : text[0] ? json_incref(value) : NULL;
    }
    if (json_is_integer(value)) {
        return json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    }
    return json_is_real(value)      ? json_sprintf("%.15g", json_real_value(value))
           : json_is_boolean(value) ? json_string(json_is_true(value) ? "True" : "False")
                                    : NULL;
}

static bool put_probability(json_t *object, const char *name, const json_t *value, Error *error) {
    double number = 0;
    if (!classify_number(value, &number) || number < 0 || number > 1) {
        return FAIL_INPUT(error,
                          "\"%s\" must be a number from 0 to 1; if it is no label, name those with "
                          "--label_column_names",
                          name);
    }
    return json_object_set_new(object, name, json_real(number)) == 0 || FAIL_MEMORY(error);
}

static bool put_member(json_t *object, json_t *item, const LabelList *list, Error *error) {
    json_t *name = class_name(item, list);
    bool ok = name ? put_probability(object, json_string_value(name), json_true(), error)
                   : FAIL_INPUT(error, "a label must be a name or a number");
    json_decref(name);
    return ok;
}

static bool fill_probabilities(json_t *object, json_t *label, const Classify *classify,
                               bool are_vectors, Error *error) {
    const LabelList *list = &classify->task.label_list;
    bool is_soft = classify->problem == PROBLEM_SOFT;
    bool ok = true;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (label, key, value) {
        ok = ok && put_probability(object, key, value, error);
    }
    for (size_t i = 0; ok && i < json_array_size(label); i++) {
        char name[24];
        snprintf(name, sizeof name, "%zu", i);
        value = json_array_get(label, i);
        ok = is_soft || are_vectors ? put_probability(object, name, value, error)
                                    : put_member(object, value, list, error);
    }
    if (!ok || json_is_object(label) || json_is_array(label)) {
        return ok;
    }
    if (!is_soft) {
        return put_member(object, label, list, error);
    }
    double yes = 0; /* one column: the probability of class 1 of two */
    if (!classify_number(label, &yes) || yes < 0 || yes > 1) {
        return FAIL_INPUT(error, "with --soft_labels, a label must be a number from 0 to 1");
    }
    return json_object_update_new(object, json_pack("{s:f, s:f}", "0", 1 - yes, "1", yes)) == 0 ||
           FAIL_MEMORY(error);
}

static bool check_sum(json_t *probabilities, Error *error) {
    double sum = 0;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (probabilities, key, value) {
        sum += json_real_value(value);
    }
    return fabs(sum - 1) <= 0.02 || FAIL_INPUT(error,
                                               "the probabilities add up to %g, not 1; for "
                                               "independent labels, leave out --soft_labels",
                                               sum);
}

/* A new reference, or NULL after an error. */
static json_t *convert(const Classify *classify, json_t *label, bool are_vectors, Error *error) {
    Problem problem = classify->problem;
    double number = 0;
    if (problem == PROBLEM_REGRESSION) {
        bool is_number = classify_number(label, &number);
        json_t *real = is_number && fabs(number) < 1e18 ? json_real(number) : NULL;
        (void)(real || FAIL_INPUT(error, "the label must be a number, as this is a regression; for "
                                         "classes, add --do_regression false"));
        return real;
    }
    if (problem == PROBLEM_SINGLE) {
        json_t *name = class_name(label, &classify->task.label_list);
        (void)(name ||
               FAIL_INPUT(error,
                          "the label must be one name or number, as each example has one class"));
        return name;
    }
    json_t *object = json_object();
    if (fill_probabilities(object, label, classify, are_vectors, error) &&
        (problem != PROBLEM_SOFT || check_sum(object, error))) {
        return object;
    }
    json_decref(object);
    return NULL;
}

static bool has_class_minus_one(const Classify *classify) {
    const Model *model = classify->task.setup.model;
    bool found = survey(&classify->files[SPLIT_TRAIN]).minus_ones > 0;
    for (size_t i = 0; model && i < json_array_size(model->stored_labels); i++) {
        found |= string_equal(json_string_value(json_array_get(model->stored_labels, i)), "-1");
    }
    return found;
}

/* Published test sets mark their hidden labels with -1. */
static bool convert_split(Classify *classify, Split split, bool minus_one_is_class,
                          bool are_vectors, Error *error) {
    Survey found = survey(&classify->files[split]);
    bool hides = !minus_one_is_class &&
                 (classify->problem == PROBLEM_SINGLE || found.minus_ones == found.count);
    for (size_t i = 0; i < BYTES_COUNT(&classify->files[split], TextRow); i++) {
        TextRow *row = &BYTES_ITEMS(&classify->files[split], TextRow)[i];
        json_t *raw = row->label;
        double number = 0;
        bool is_hidden = !raw || (hides && classify_number(raw, &number) && number == -1);
        row->label = is_hidden ? NULL : convert(classify, raw, are_vectors, error);
        json_decref(raw);
        if (!is_hidden && !row->label) {
            error_prefix(error, "%s:%zu: ", row->place.path, row->place.line);
            return false;
        }
    }
    if (split == SPLIT_TRAIN && found.minus_ones > 0 && classify->problem == PROBLEM_SINGLE &&
        !classify->task.label_list.names) {
        event_warning(
            classify->task.setup.listener,
            "-1 counts as a class, in %zu of %zu training rows; if it means \"no label\", empty "
            "those cells",
            found.minus_ones, found.count);
    }
    return true;
}

bool classify_read_labels(Classify *classify, Error *error) {
    if (!classify_read_decimal_commas(classify, error)) {
        return false;
    }
    /* The first split that has labels decides for all, as a small one can look like anything. */
    Survey found = {0};
    for (Split split = 0; split < SPLIT_COUNT && found.count == 0; split++) {
        found = survey(&classify->files[split]);
    }
    /* [0, 1] is a value for each class, unless the model has more: then it lists two of them. */
    const json_t *listed = classify->task.label_list.names;
    const json_t *known = !listed && classify_keeps_head(classify)
                              ? classify->task.setup.model->stored_labels
                              : listed;
    bool are_vectors =
        found.vector_size > 0 && (!known || found.vector_size == json_array_size(known));
    bool minus_one_is_class = listed || has_class_minus_one(classify);
    bool ok = decide_problem(classify, found, error) &&
              (!listed || classify_name_labels(classify, are_vectors, error));
    for (Split split = 0; ok && split < SPLIT_COUNT; split++) {
        ok = convert_split(classify, split, minus_one_is_class, are_vectors, error);
    }
    return ok;
}
