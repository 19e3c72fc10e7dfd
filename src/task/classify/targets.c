/* From rows to examples: the classes, their weights, and what the loss compares the logits with. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "task/classify/classify.h"
#include "task/pretokenized.h"

static bool see_row(Classify *classify, const TextRow *row, Split split, Error *error) {
    int32_t index = 0;
    bool ok =
        !json_is_string(row->label) || labels_see(&classify->labels, json_string_value(row->label),
                                                  split, row->place, &index, error);
    const char *name = NULL;
    json_t *probability = NULL;
    json_object_foreach (row->label, name, probability) {
        ok = ok && labels_see(&classify->labels, name, split, row->place, &index, error);
    }
    return ok;
}

static bool see_classes(Classify *classify, Error *error) {
    const TaskSetup *setup = &classify->task.setup;
    /* A training file that is only evaluated on does not redefine a model's classes. */
    bool defines = setup->wanted[SPLIT_TRAIN] || labels_need_training_file(setup);
    classify->labels.keeps_order = classify->has_class_columns;
    bool ok = true;
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        for (size_t i = 0; ok && i < BYTES_COUNT(&classify->files[split], TextRow); i++) {
            ok = see_row(classify, &BYTES_ITEMS(&classify->files[split], TextRow)[i],
                         split == SPLIT_TRAIN && !defines ? SPLIT_EVAL : split, error);
        }
    }
    return ok;
}

static size_t class_of(const Classify *classify, const char *name) {
    const SeenLabel *label = labels_find(&classify->labels, name);
    return label && label->class_id != NO_LABEL ? (size_t)label->class_id
                                                : classify->task.output_width;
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
        *value = fmaxf(*value, (float)json_real_value(probability));
    }
}

/* As scikit-learn's "balanced"; with several labels, what makes yes and no count equally. */
static bool balance_weights(Classify *classify, Error *error) {
    size_t classes = classify->task.output_width;
    size_t rows = classify_count(classify, SPLIT_TRAIN);
    double *counts = calloc(classes, sizeof *counts);
    float *values = calloc(classes + 1, sizeof *values);
    bool ok = (counts && values) || FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < rows; i++) {
        classify_spread_label(classify, classify_row(classify, SPLIT_TRAIN, i)->label, values);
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
    free(values);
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

static bool attach_regression_head(Model *model, Error *error) {
    json_t *name = json_array_size(model->stored_labels) == 1 ? json_incref(model->stored_labels)
                                                              : json_pack("[s]", "LABEL_0");
    bool ok = name ? model_attach_head(model, &SEQUENCE_HEAD, name, error) : FAIL_MEMORY(error);
    json_decref(name);
    return ok;
}

bool classify_settle_classes(Classify *classify, Error *error) {
    static const char *const PROBLEM_TYPES[] = {[PROBLEM_SINGLE] = "single_label_classification",
                                                [PROBLEM_SOFT] = "single_label_classification",
                                                [PROBLEM_MULTI] = "multi_label_classification",
                                                [PROBLEM_REGRESSION] = "regression"};
    const TaskSetup *setup = &classify->task.setup;
    setup->model->problem_type = PROBLEM_TYPES[classify->problem];
    bool ok = classify->problem == PROBLEM_REGRESSION
                  ? attach_regression_head(setup->model, error)
                  : see_classes(classify, error) &&
                        labels_settle(&classify->labels, &classify->task, error);
    classify->task.output_width = json_array_size(setup->model->labels);
    if (ok && classify->task.output_width == 1 && classify->problem != PROBLEM_REGRESSION &&
        classify->problem != PROBLEM_MULTI) {
        return FAIL_INPUT(error,
                          "%s: every row has the label \"%s\", so there is nothing to tell apart; "
                          "check --label_column_name",
                          setup->options->train_file ? setup->options->train_file
                                                     : setup->options->model_name_or_path,
                          classify_class_name(classify, 0));
    }
    return ok && (!setup->options->class_weights ||
                  weigh_classes(classify, setup->options->class_weights, error));
}

/* Sets what classify.c's objective reads. `values` has room for two for each class, and one more.
 */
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

bool classify_frame_row(const Classify *classify, const TextRow *row, Framed *framed,
                        Error *error) {
    const TaskSetup *setup = &classify->task.setup;
    bool ok = row->text ? framed_from_text(framed, row->text, row->pair, setup, error)
                        : tokenized_frame(framed, framed_example(&row->tokens),
                                          tokenized_limit(setup), setup, error);
    if (!ok) {
        error_prefix(error, "%s:%zu: ", row->place.path, row->place.line);
    }
    return ok;
}

bool classify_make_examples(Classify *classify, Split split, Error *error) {
    size_t classes = classify->task.output_width;
    Examples *examples = &classify->examples[split];
    examples->value_width = classify->problem == PROBLEM_SINGLE  ? 0
                            : classify->problem == PROBLEM_MULTI ? 2 * classes
                                                                 : classes;
    float *values = calloc(2 * classes + 1, sizeof *values);
    bool ok = values || FAIL_MEMORY(error);
    Framed framed = {0};
    size_t cut_count = 0;
    for (size_t i = 0; ok && i < classify_count(classify, split); i++) {
        const TextRow *row = classify_row(classify, split, i);
        ok = classify_frame_row(classify, row, &framed, error);
        Target target = make_target(classify, row->label, values);
        Example example = framed_example(&framed);
        example.targets = &target;
        example.target_count = 1;
        example.values = values;
        cut_count += framed.cut;
        ok = ok &&
             (example.length > 0 || FAIL_INPUT(error, "%s:%zu: the text gives no token",
                                               row->place.path, row->place.line)) &&
             examples_add(examples, example, error);
    }
    free(values);
    bytes_free(&framed.tokens);
    classify->task.datasets[split] = dataset_of(examples);
    classify->task.samples[split] = examples_count(examples);
    if (ok) {
        task_report_split(&classify->task, split, examples_token_count(examples), cut_count);
    }
    return ok;
}
