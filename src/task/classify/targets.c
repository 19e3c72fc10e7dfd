/* From rows to examples: the classes, their weights, and what the loss compares the logits with. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "task/classify/classify.h"

static size_t class_of(const Classify *classify, const char *name) {
    int32_t id = labels_class(&classify->task.labels, name);
    return id != NO_LABEL ? (size_t)id : classify->task.output_width;
}

void classify_spread_label(const Classify *classify, const json_t *label, float *values) {
    memset(values, 0, (classify->task.output_width + 1) * sizeof *values);
    if (json_is_string(label)) {
        values[class_of(classify, json_string_value(label))] = 1;
    } else if (json_is_real(label)) {
        values[0] = (float)json_real_value(label);
    }
    const char *name = NULL;
    json_t *probability = NULL;
    json_object_foreach ((json_t *)label, name, probability) {
        float *value = &values[class_of(classify, name)];
        float own = (float)json_real_value(probability);
        *value = classify->problem == PROBLEM_REGRESSION ? own : fmaxf(*value, own);
    }
}

/* As scikit-learn's "balanced"; with several labels, what makes yes and no count equally. */
static bool balance_weights(Classify *classify, Error *error) {
    size_t classes = classify->task.output_width;
    const Rows *training = &classify->task.rows[SPLIT_TRAIN];
    size_t rows = rows_count(training);
    double *counts = calloc(classes, sizeof *counts);
    float *values = classify->values;
    bool ok = counts || FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < rows; i++) {
        classify_spread_label(classify, rows_at(training, i)->cells[CLASSIFY_LABEL], values);
        for (size_t id = 0; id < classes; id++) {
            counts[id] += values[id];
        }
    }
    for (size_t id = 0; ok && id < classes; id++) {
        double share = classify->problem == PROBLEM_MULTI ? (double)rows - counts[id]
                                                          : (double)rows / (double)classes;
        classify->class_weights[id] = counts[id] > 0 && share > 0 ? (float)(share / counts[id]) : 1;
    }
    free(counts);
    return ok;
}

static bool read_weight(Classify *classify, char *item, Error *error) {
    char *sign = strrchr(item, '=');
    char *end = NULL;
    double weight = sign ? strtod(sign + 1, &end) : 0;
    if (!sign || *end || !(weight > 0 && weight < 1e9)) {
        return FAIL_INPUT(error,
                          "--class_weights is \"balanced\", or a list like spam=3,ham=1 with "
                          "weights above 0; not \"%s\"",
                          item);
    }
    *sign = '\0';
    item += strspn(item, " ");
    size_t id = class_of(classify, item);
    for (size_t other = 0; other < classify->task.output_width; other++) {
        id = string_equal(item, classify_class_name(classify, other)) ? other : id;
    }
    if (id == classify->task.output_width) {
        return FAIL_INPUT(error, "--class_weights: there is no class \"%s\"; the first is \"%s\"",
                          item, classify_class_name(classify, 0));
    }
    classify->class_weights[id] = (float)weight;
    return true;
}

static bool weigh_classes(Classify *classify, const char *list, Error *error) {
    if (classify->problem == PROBLEM_REGRESSION) {
        return FAIL_INPUT(error, "--class_weights needs classes, but the labels make this a "
                                 "regression; add --do_regression false");
    }
    classify->class_weights = calloc(classify->task.output_width, sizeof(float));
    char *copy = strdup(list);
    bool ok = (classify->class_weights && copy) || FAIL_MEMORY(error);
    for (size_t id = 0; ok && id < classify->task.output_width; id++) {
        classify->class_weights[id] = 1;
    }
    char *rest = NULL;
    for (char *item = ok ? strtok_r(copy, ",", &rest) : NULL; ok && item;
         item = strtok_r(NULL, ",", &rest)) {
        ok = string_equal(item, "balanced") ? balance_weights(classify, error)
                                            : read_weight(classify, item, error);
    }
    free(copy);
    return ok;
}

static void describe(const Classify *classify) {
    static const char *const PROBLEMS[] = {[PROBLEM_SINGLE] = "One class a row",
                                           [PROBLEM_SOFT] = "One class a row, from soft labels",
                                           [PROBLEM_MULTI] = "Any number of classes a row",
                                           [PROBLEM_REGRESSION] = "Regression on several targets"};
    enum { SHOWN = 12 };
    Listener listener = classify->task.setup.listener;
    size_t classes = classify->task.output_width;
    const Model *model = classify->task.setup.model;
    if (classify->task.setup.wanted[SPLIT_TRAIN] && !model_fits_transformers(model)) {
        event_note(listener,
                   "Transformers has no mean pooling for %s, so it will refuse the saved "
                   "classifier; use packtrain predict",
                   model->config.family->name);
    }
    if (classify->problem == PROBLEM_REGRESSION && classes == 1) {
        event_note(listener, "Regression: the label is a number to predict");
        return;
    }
    Bytes names = {0};
    for (size_t id = 0; id < classes && id < SHOWN; id++) {
        bytes_printf(&names, "%s%s", id ? ", " : "", classify_class_name(classify, id));
        if (classify->class_weights) {
            bytes_printf(&names, " (weight %.3g)", classify->class_weights[id]);
        }
    }
    event_note(listener, "%s, of %zu: %s%s%s", PROBLEMS[classify->problem], classes,
               bytes_text(&names), classes > SHOWN ? ", ..." : "",
               classify->has_one_logit
                   ? "; the model keeps its one logit, with binary cross-entropy"
                   : "");
    bytes_free(&names);
    size_t rows = rows_count(&classify->task.rows[SPLIT_TRAIN]);
    if (classify->problem == PROBLEM_SINGLE && classes > SHOWN && rows > 0 && classes * 2 > rows) {
        event_warning(listener,
                      "there are %zu classes in only %zu rows; check --label_column_name, or add "
                      "--do_regression",
                      classes, rows);
    }
}

/* A head with one logit gets no problem_type, so that Transformers applies a sigmoid to it. */
static bool attach_one_output(Classify *classify, Error *error) {
    Task *task = &classify->task;
    Model *model = task->setup.model;
    json_t *name = json_array_size(model->stored_labels) == 1 ? json_incref(model->stored_labels)
                                                              : json_pack("[s]", "LABEL_0");
    model->problem_type = classify->has_one_logit ? NULL : "regression";
    task->classes = classify->has_one_logit ? NULL : json_incref(name);
    bool ok = (name || FAIL_MEMORY(error)) &&
              model_attach_head(model, HEAD_SEQUENCE, name, error) &&
              (task->classes || labels_match(task, json_incref(task->label_list.names), error));
    json_decref(name);
    return ok;
}

static bool has_several_targets(const Task *task) {
    const Model *saved = task_saved_model(task);
    const char *type =
        saved ? json_string_value(json_object_get(saved->json, "problem_type")) : NULL;
    return json_object_size(task->labels.numbers) > 0 ||
           (type && string_equal(type, "regression") && json_array_size(saved->stored_labels) > 1);
}

bool classify_attach_head(Task *task, Error *error) {
    Classify *classify = (Classify *)task;
    const Options *options = task->setup.options;
    Problem problem = classify->problem;
    if (options->pooling && !model_choose_pooling(task->setup.model, options->pooling,
                                                  task->setup.wanted[SPLIT_TRAIN], error)) {
        return false;
    }
    task->setup.model->problem_type = problem == PROBLEM_REGRESSION ? "regression"
                                      : problem == PROBLEM_MULTI    ? "multi_label_classification"
                                                                    : "single_label_classification";
    if ((problem == PROBLEM_REGRESSION && !has_several_targets(task)) || classify->has_one_logit
            ? !attach_one_output(classify, error)
            : !labels_attach_head(task, error)) {
        return false;
    }
    size_t classes = task->output_width = json_array_size(task->classes);
    task->value_width = problem == PROBLEM_SINGLE  ? 0
                        : problem == PROBLEM_MULTI ? 2 * classes
                                                   : classes;
    classify->values = calloc(2 * classes + 1, sizeof *classify->values);
    if (classes == 1 && problem != PROBLEM_REGRESSION && problem != PROBLEM_MULTI) {
        return FAIL_INPUT(error,
                          "%s: every row has the label \"%s\", so there is nothing to tell apart; "
                          "check --label_column_name",
                          options->train_file ? options->train_file : options->model_name_or_path,
                          classify_class_name(classify, 0));
    }
    if (problem == PROBLEM_REGRESSION && options->label_smoothing_factor > 0) {
        return FAIL_INPUT(
            error,
            "--label_smoothing_factor needs classes, but this is a regression; leave it out");
    }
    bool ok = (classify->values || FAIL_MEMORY(error)) && classify_check_metric(classify, error) &&
              (!options->class_weights || weigh_classes(classify, options->class_weights, error));
    if (ok) {
        describe(classify);
    }
    return ok;
}

/* Sets what the objective reads. `values` has room for two for each class, and one more. */
static Target make_target(const Classify *classify, const json_t *label, float *values) {
    size_t classes = classify->task.output_width;
    const float *weights = classify->class_weights;
    if (classify->problem == PROBLEM_SINGLE) {
        size_t id = label ? class_of(classify, json_string_value(label)) : classes;
        return id == classes ? (Target){0, NO_LABEL, 0}
                             : (Target){0, (int32_t)id, weights ? weights[id] : 1};
    }
    classify_spread_label(classify, label, values);
    float smoothing = (float)classify->task.setup.options->label_smoothing_factor;
    for (size_t id = 0; classify->problem != PROBLEM_REGRESSION && id < classes; id++) {
        float yes = values[id] +
                    smoothing * (1 / (classify->problem == PROBLEM_MULTI ? 2 : (float)classes) -
                                 values[id]);
        values[id] = yes * (weights ? weights[id] : 1);
        values[classes + id] = 1 - yes;
    }
    return (Target){0, NO_LABEL, label ? 1 : 0};
}

/* A target that a row leaves out would count as 0. */
static bool check_targets(const Classify *classify, json_t *label, Error *error) {
    size_t targets = classify->task.output_width;
    size_t known = json_is_real(label) && targets == 1;
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (label, name, value) {
        known += class_of(classify, name) < targets;
    }
    return known == targets ||
           FAIL_INPUT(error,
                      "the label must have a number for each of the %zu targets, such as \"%s\"; "
                      "name their columns with --label_column_names",
                      targets, classify_class_name(classify, 0));
}

bool classify_encode(Task *task, const Row *row, Encoding *encoding, Error *error) {
    Classify *classify = (Classify *)task;
    if (!row_frame(row, row->cells[CLASSIFY_PAIR], &task->setup, &encoding->framed, error)) {
        return false;
    }
    json_t *label = row->cells[CLASSIFY_LABEL];
    if (label && classify->problem == PROBLEM_REGRESSION && !task->is_inspected &&
        !check_targets(classify, label, error)) {
        return false;
    }
    if (!task->is_inspected) {
        BYTES_PUSH(&encoding->targets, Target, make_target(classify, label, classify->values));
    }
    int64_t pad = task->setup.model ? task->setup.model->config.pad_token : -1;
    if (encoding->framed.tokens.size == 0 && pad >= 0) { /* an empty text without special tokens */
        BYTES_PUSH(&encoding->framed.tokens, int32_t, (int32_t)pad);
    }
    return encoding->framed.tokens.size > 0 ? encoding_add(encoding, row, classify->values, error)
                                            : FAIL_INPUT(error, "the text gives no token");
}
