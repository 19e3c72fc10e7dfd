/* What kind of problem the labels pose, and each label in the form that this kind has. */
#include <math.h>
#include <stdio.h>

#include "base/strings.h"
#include "task/cells.h"
#include "task/classify/classify.h"

/* In the settings: the two classes of a head with one logit. */
static const char TWO_CLASSES[] = "one_logit_classes";
/* And the lowest and highest label of a regression on whole numbers. */
static const char GRADES[] = "grades";

/* What a split's labels look like. */
typedef struct {
    size_t count;
    size_t collections; /* lists, or columns */
    size_t one_hots;    /* of those, the ones with a single 1 among zeros */
    size_t cells;       /* in the columns */
    size_t measures;    /* of those, the numbers that no class could have */
    size_t numbers;
    size_t fractions;
    size_t probabilities; /* numbers from 0 to 1 */
    size_t minus_ones;
    size_t vector_size; /* if all are lists of this many probabilities, or else 0 */
    double sum, lowest, highest;
    double sizes[2]; /* of the two numbers that are furthest from 0 */
} LabelCounts;

static bool is_probability(const json_t *cell, double *number) {
    return cell_number(cell, number) && *number >= 0 && *number <= 1;
}

static void count_collection(LabelCounts *counts, json_t *label) {
    size_t size = json_array_size(label) + json_object_size(label);
    size_t zeros = 0;
    size_t ones = 0;
    bool is_vector =
        json_array_size(label) > 1 && (counts->count == 0 || size == counts->vector_size);
    void *member = json_object_iter(label);
    for (size_t i = 0; i < size; i++, member = json_object_iter_next(label, member)) {
        const json_t *item = member ? json_object_iter_value(member) : json_array_get(label, i);
        double number = 0;
        bool fits = is_probability(item, &number) && (member || json_is_number(item));
        is_vector &= fits;
        counts->cells += member != NULL;
        counts->measures += member && !fits && cell_number(item, &number) && number != -1;
        zeros += fits && number == 0;
        ones += fits && number == 1;
    }
    counts->collections += json_is_array(label) || json_is_object(label);
    counts->one_hots +=
        size > 1 && ones == 1 && zeros == size - 1 && (is_vector || json_is_object(label));
    counts->vector_size = is_vector ? size : 0;
}

static LabelCounts count_labels(const Rows *rows) {
    LabelCounts counts = {.lowest = INFINITY, .highest = -INFINITY};
    for (size_t i = 0; i < rows_count(rows); i++) {
        json_t *label = rows_at(rows, i)->cells[CLASSIFY_LABEL];
        double number = 0;
        bool is_number = cell_number(label, &number);
        if (label) {
            count_collection(&counts, label);
        }
        counts.count += label != NULL;
        counts.numbers += is_number;
        counts.fractions += is_number && number != floor(number);
        counts.probabilities += is_number && number >= 0 && number <= 1;
        counts.minus_ones += is_number && number == -1;
        counts.lowest = is_number ? fmin(counts.lowest, number) : counts.lowest;
        counts.highest = is_number ? fmax(counts.highest, number) : counts.highest;
        number = is_number ? number : 0;
        counts.sum += number;
        counts.sizes[1] = fmax(counts.sizes[1], fmin(counts.sizes[0], fabs(number)));
        counts.sizes[0] = fmax(counts.sizes[0], fabs(number));
    }
    return counts;
}

/* A spreadsheet's row of totals would add a class, or turn classes into a regression. */
static bool check_totals(const Task *task, const Rows *rows, LabelCounts counts, Error *error) {
    bool is_open = !options_given(task->setup.options, "do_regression") &&
                   !task->label_list.names && !task_saved_model(task) && counts.numbers > 3;
    for (size_t i = 0; is_open && i < rows_count(rows); i++) {
        const Row *row = rows_at(rows, i);
        double number = 0;
        double others =
            counts.sum - (cell_number(row->cells[CLASSIFY_LABEL], &number) ? number : 0);
        /* A sum that is just one more than the highest class, as in 1, 1, 2, is too often chance.
         */
        bool is_sum = fabs(number - others) < 1e-4 * fabs(number) &&
                      fabs(number) > counts.sizes[1] + (counts.fractions == 0);
        bool is_mean = counts.fractions == 1 && number != floor(number) &&
                       fabs(number - others / (double)(counts.numbers - 1)) < 0.051;
        if (is_sum || is_mean) {
            return FAIL_INPUT(error,
                              "%s:%zu: the label %g is the %s of all the others, as in a row of "
                              "totals; remove the row, or keep it with --do_regression true or "
                              "--do_regression false",
                              row->file->path, row->line, number, is_sum ? "sum" : "mean");
        }
    }
    return true;
}

/* A head with one logit tells how likely the second of two classes is, unless it was trained as a
 * regression and is not given classes now. */
static bool keeps_one_logit(const Task *task, LabelCounts counts) {
    const Model *model = task->setup.model;
    const json_t *saved = task_saved_settings(task);
    if (!model || !model_was_saved_with(model, HEAD_SEQUENCE) ||
        task->setup.options->do_regression || json_array_size(model->stored_labels) != 1 ||
        json_object_get(saved, TWO_CLASSES) || task->setup.resumed) {
        return json_object_get(saved, TWO_CLASSES) && !task->setup.options->do_regression;
    }
    const char *type = json_string_value(json_object_get(model->json, "problem_type"));
    bool has_classes =
        task->label_list.names
            ? json_array_size(task->label_list.names) == 2
            : counts.count > 0 &&
                  counts.probabilities + counts.minus_ones * !task->setup.wanted[SPLIT_TRAIN] ==
                      counts.count &&
                  counts.probabilities > 0;
    return has_classes && counts.collections == 0 &&
           (!type || (string_equal(type, "regression") && task->setup.wanted[SPLIT_TRAIN] &&
                      counts.fractions == 0));
}

static bool take_one_logit(Classify *classify, Error *error) {
    Task *task = &classify->task;
    json_t *saved = json_object_get(task_saved_settings(task), TWO_CLASSES);
    classify->has_one_logit = true;
    return (task->label_list.names ||
            label_list_read(&task->label_list,
                            saved ? json_incref(saved) : json_pack("[s, s]", "0", "1"), error)) &&
           (json_array_size(task->label_list.names) == 2 ||
            FAIL_INPUT(error, "the model's one logit tells two classes apart, so --label_list must "
                              "have two names")) &&
           (json_object_set(task->settings, TWO_CLASSES, task->label_list.names) == 0 ||
            FAIL_MEMORY(error));
}

static Problem recall_problem(const Task *task, const Model *saved, LabelCounts counts,
                              bool are_sets) {
    const char *type = json_string_value(json_object_get(saved->json, "problem_type"));
    bool is_soft = json_is_true(json_object_get(task_saved_settings(task), SETTINGS_SOFT)) &&
                   counts.collections + counts.fractions > 0;
    bool is_multi = type ? string_equal(type, "multi_label_classification") : are_sets;
    bool is_regression =
        json_array_size(saved->stored_labels) == 1 || (type && string_equal(type, "regression"));
    return is_multi        ? PROBLEM_MULTI
           : is_regression ? PROBLEM_REGRESSION
           : is_soft       ? PROBLEM_SOFT
                           : PROBLEM_SINGLE;
}

static bool decide_problem(Classify *classify, LabelCounts counts, Error *error) {
    const Task *task = &classify->task;
    const Options *options = task->setup.options;
    const Model *saved = task_saved_model(task);
    bool are_sets = options_given(options, "multi_label") ? options->multi_label
                                                          : counts.collections > counts.one_hots;
    /* A few words among fractions are mistakes to point out, not a reason to make classes. */
    bool are_values =
        counts.numbers * 2 > counts.count && !options_given(options, "do_regression") &&
        !task->label_list.names &&
        (counts.fractions > 0 || (options->task_name && string_equal(options->task_name, "stsb")));
    bool are_targets = counts.measures * 2 > counts.cells && !options->multi_label &&
                       !options_given(options, "do_regression");
    if (!options->multi_label && keeps_one_logit(task, counts)) {
        classify->problem =
            counts.fractions > 0 || options->soft_labels ? PROBLEM_SOFT : PROBLEM_SINGLE;
        return take_one_logit(classify, error);
    }
    if (saved && !options->soft_labels && !options->do_regression) {
        classify->problem = recall_problem(task, saved, counts, are_sets);
        return true;
    }
    classify->problem = options->soft_labels                    ? PROBLEM_SOFT
                        : options->do_regression || are_targets ? PROBLEM_REGRESSION
                        : are_sets                              ? PROBLEM_MULTI
                        : are_values                            ? PROBLEM_REGRESSION
                                                                : PROBLEM_SINGLE;
    return true;
}

static bool put_probability(json_t *object, const char *name, const json_t *value, Error *error) {
    double number = 0;
    if (!is_probability(value, &number)) {
        return FAIL_INPUT(error,
                          "\"%s\" must be a number from 0 to 1; if it is no label, name those with "
                          "--label_column_names, and to predict numbers add --do_regression",
                          name);
    }
    return json_object_set_new(object, name, json_real(number)) == 0 || FAIL_MEMORY(error);
}

/* A new reference. Under --label_list, a number is a place in it. */
static json_t *class_named(const LabelList *list, json_t *cell, Error *error) {
    json_t *listed = label_list_name(list, cell, error);
    json_t *name = listed ? classify_class_of_cell(listed, list) : NULL;
    (void)(name || !listed || FAIL_INPUT(error, "a label must be one name or number"));
    json_decref(listed);
    return name;
}

static bool put_member(json_t *object, json_t *item, const LabelList *list, Error *error) {
    json_t *name = class_named(list, item, error);
    bool ok = name && put_probability(object, json_string_value(name), json_true(), error);
    json_decref(name);
    return ok;
}

/* A value for each class, by place. */
static bool put_vector(json_t *object, const json_t *vector, const LabelList *list, Error *error) {
    bool ok = !list->names || json_array_size(vector) == json_array_size(list->names) ||
              FAIL_INPUT(error, "the label has %zu values, but --label_list has %zu names",
                         json_array_size(vector), json_array_size(list->names));
    for (size_t i = 0; ok && i < json_array_size(vector); i++) {
        char place[24];
        snprintf(place, sizeof place, "%zu", i);
        ok = put_probability(object, list->names ? json_string_at(list->names, i) : place,
                             json_array_get(vector, i), error);
    }
    return ok;
}

static bool fill_probabilities(json_t *object, json_t *label, const Classify *classify,
                               bool are_vectors, Error *error) {
    const LabelList *list = &classify->task.label_list;
    bool is_soft = classify->problem == PROBLEM_SOFT;
    if (json_is_array(label) && (is_soft || are_vectors)) {
        return put_vector(object, label, list, error);
    }
    bool ok = true;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (label, key, value) {
        ok = ok && put_probability(object, key, value, error);
    }
    for (size_t i = 0; ok && i < json_array_size(label); i++) {
        ok = put_member(object, json_array_get(label, i), list, error);
    }
    if (json_is_object(label) || json_is_array(label) || !is_soft) {
        return ok && (json_is_object(label) || json_is_array(label) ||
                      put_member(object, label, list, error));
    }
    double yes = 0; /* one column: the probability of class 1 of two */
    json_t *vector = is_probability(label, &yes) ? json_pack("[f, f]", 1 - yes, yes) : NULL;
    ok = vector ? put_vector(object, vector, list, error)
                : FAIL_INPUT(error, "with --soft_labels, a label must be a number from 0 to 1");
    json_decref(vector);
    return ok;
}

/* A new reference, or NULL. */
static json_t *as_value(const json_t *cell) {
    double number = 0;
    return cell_number(cell, &number) && fabs(number) < 1e18 ? json_real(number) : NULL;
}

/* A new reference. The targets of a list go by their places, unless --label_list names them. */
static json_t *as_targets(json_t *label, const LabelList *list, Error *error) {
    size_t size = json_array_size(label) + json_object_size(label);
    void *member = json_object_iter(label);
    if (size < 2) {
        json_t *value = as_value(member ? json_object_iter_value(member)
                                 : size ? json_array_get(label, 0)
                                        : label);
        (void)(value || FAIL_INPUT(error, "the label must be a number, as this is a regression; "
                                          "for classes, add --do_regression false"));
        return value;
    }
    json_t *targets = json_object();
    bool ok = member || !list->names || size == json_array_size(list->names) ||
              FAIL_INPUT(error, "the label has %zu values, but --label_list has %zu names", size,
                         json_array_size(list->names));
    for (size_t i = 0; ok && i < size; i++, member = json_object_iter_next(label, member)) {
        char place[24];
        snprintf(place, sizeof place, "%zu", i);
        const char *name = member        ? json_object_iter_key(member)
                           : list->names ? json_string_at(list->names, i)
                                         : place;
        json_t *value =
            as_value(member ? json_object_iter_value(member) : json_array_get(label, i));
        ok = value ? json_object_set_new(targets, name, value) == 0 || FAIL_MEMORY(error)
                   : FAIL_INPUT(error,
                                "the target \"%.200s\" must be a number, as this is a regression",
                                name);
    }
    if (!ok) {
        json_decref(targets);
    }
    return ok ? targets : NULL;
}

/* Gives the row's label the form of the problem, and notes its classes. */
static bool convert(Classify *classify, Split split, Row *row, bool are_vectors, Error *error) {
    Task *task = &classify->task;
    json_t *given = row->cells[CLASSIFY_LABEL];
    json_t **label = &row->cells[CLASSIFY_LABEL];
    double sum = 0;
    bool ok = true;
    if (classify->problem == PROBLEM_REGRESSION) {
        *label = as_targets(given, &task->label_list, error);
        ok = *label != NULL;
    } else if (classify->problem == PROBLEM_SINGLE && !json_is_object(given) &&
               !json_is_array(given)) {
        *label = class_named(&task->label_list, given, error);
        ok = *label != NULL;
    } else {
        *label = json_object();
        ok = fill_probabilities(*label, given, classify, are_vectors, error);
    }
    json_decref(given);
    if (!ok) {
        return row_fail(row, error);
    }
    const char *certain = json_string_value(*label);
    ok = !certain || labels_see(task, certain, split, row_place(row), error);
    const char *name = NULL;
    json_t *probability = NULL;
    json_object_foreach (*label, name, probability) {
        ok = ok && labels_see(task, name, split, row_place(row), error);
        sum += json_real_value(probability);
        certain = json_real_value(probability) == 1 ? name : certain;
    }
    if (ok && classify->problem == PROBLEM_SOFT && fabs(sum - 1) > 0.02) {
        return FAIL_INPUT(error,
                          "%s:%zu: the probabilities add up to %g, not 1; for independent labels, "
                          "leave out --soft_labels",
                          row->file->path, row->line, sum);
    }
    if (ok && classify->problem == PROBLEM_SINGLE && json_is_object(*label)) {
        given = *label;
        *label = certain && sum == 1 ? json_string(certain) : NULL;
        json_decref(given);
        return *label || FAIL_INPUT(error,
                                    "%s:%zu: the label must be one class, as each example has one; "
                                    "for any number of them, train with --multi_label true",
                                    row->file->path, row->line);
    }
    return ok;
}

static bool has_class_minus_one(const Task *task) {
    const Model *model = task->setup.model;
    bool found = count_labels(&task->rows[SPLIT_TRAIN]).minus_ones > 0;
    for (size_t i = 0; model && i < json_array_size(model->stored_labels); i++) {
        found |= string_equal(json_string_at(model->stored_labels, i), "-1");
    }
    return found;
}

/* Published test sets mark their hidden labels with -1. */
static bool convert_split(Classify *classify, Split split, bool minus_one_is_class,
                          bool are_vectors, Error *error) {
    const Task *task = &classify->task;
    LabelCounts counts = count_labels(&task->rows[split]);
    bool hides = !task->label_list.names && !minus_one_is_class &&
                 (classify->problem == PROBLEM_SINGLE || counts.minus_ones == counts.count);
    bool ok = true;
    for (size_t i = 0; ok && i < rows_count(&task->rows[split]); i++) {
        Row *row = rows_at(&task->rows[split], i);
        json_t *label = row->cells[CLASSIFY_LABEL];
        double number = 0;
        if (label_list_hides(&task->label_list, label) ||
            (hides && cell_number(label, &number) && number == -1)) {
            json_decref(label);
            row->cells[CLASSIFY_LABEL] = NULL;
        }
        ok = !row->cells[CLASSIFY_LABEL] || convert(classify, split, row, are_vectors, error);
    }
    if (ok && split == SPLIT_TRAIN && counts.minus_ones > 0 &&
        classify->problem == PROBLEM_SINGLE && !task->label_list.names &&
        !task->setup.options->missing_labels) {
        event_warning(
            task->setup.listener,
            "-1 counts as a class, in %zu of %zu training rows; if it means \"no label\", "
            "add --missing_labels=-1",
            counts.minus_ones, counts.count);
    }
    return ok;
}

/* `rows` are those that decide the problem, and are converted. */
static void find_grades(Classify *classify, const Rows *rows) {
    Task *task = &classify->task;
    json_t *saved = json_object_get(task_saved_settings(task), GRADES);
    LabelCounts counts = count_labels(rows);
    classify->has_grades = json_unpack(saved, "[F, F]", &counts.lowest, &counts.highest) == 0 ||
                           (counts.numbers > 0 && counts.fractions == 0);
    if (classify->has_grades) {
        classify->lowest_grade = counts.lowest;
        classify->highest_grade = counts.highest;
        json_object_set_new(task->settings, GRADES,
                            json_pack("[f, f]", counts.lowest, counts.highest));
    }
}

bool classify_settle(Task *task, Error *error) {
    Classify *classify = (Classify *)task;
    if (!classify_read_spellings(classify, error)) {
        return false;
    }
    /* The first split that has labels decides for all, as a small one can look like anything. */
    LabelCounts counts = {0};
    const Rows *rows = task->rows;
    for (Split split = 0; split < SPLIT_COUNT && counts.count == 0; split++) {
        rows = &task->rows[split];
        counts = count_labels(rows);
    }
    /* [0, 1] is a value for each class, unless the model has more: then it lists two of them. */
    const Model *saved = task_saved_model(task);
    const json_t *known =
        task->label_list.names || !saved ? task->label_list.names : saved->stored_labels;
    bool are_vectors =
        counts.vector_size > 0 && (!known || counts.vector_size == json_array_size(known));
    counts.one_hots = counts.vector_size > 0 && !are_vectors ? 0 : counts.one_hots;
    bool minus_one_is_class = has_class_minus_one(task);
    bool ok =
        check_totals(task, rows, counts, error) && decide_problem(classify, counts, error) &&
        (classify->problem != PROBLEM_REGRESSION || !task->setup.options->label_list ||
         counts.collections > 0 ||
         FAIL_INPUT(error, "--label_list names classes, but this is a regression; leave it out"));
    for (Split split = 0; ok && split < SPLIT_COUNT; split++) {
        ok = convert_split(classify, split, minus_one_is_class, are_vectors, error);
    }
    if (ok && classify->problem == PROBLEM_REGRESSION) {
        find_grades(classify, rows);
    }
    json_object_set_new(task->settings, SETTINGS_SOFT,
                        json_boolean(classify->problem == PROBLEM_SOFT));
    return ok;
}
