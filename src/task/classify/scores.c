/* Every score that suits the problem, over the rows that have a label. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/strings.h"
#include "metric/classes.h"
#include "task/classify/classify.h"

size_t classify_interpret(const Classify *classify, const float *logits, double *values) {
    size_t classes = classify->task.output_width;
    size_t best = 0;
    for (size_t id = 1; id < classes; id++) {
        best = logits[id] > logits[best] ? id : best;
    }
    double sum = 0;
    for (size_t id = 0; id < classes; id++) {
        sum += exp((double)logits[id] - logits[best]);
    }
    for (size_t id = 0; id < classes; id++) {
        values[id] = classify->problem == PROBLEM_REGRESSION ? logits[id]
                     : classify->problem == PROBLEM_MULTI
                         ? 1 / (1 + exp(-(double)logits[id]))
                         : exp((double)logits[id] - logits[best]) / sum;
    }
    return best;
}

bool classify_check_metric(const Classify *classify, Error *error) {
    const char *name = classify->task.setup.options->metric_name;
    bool is_of_values = name && (string_equal(name, "mse") || string_equal(name, "pearsonr") ||
                                 string_equal(name, "spearmanr"));
    if (name && is_of_values != (classify->problem == PROBLEM_REGRESSION)) {
        return FAIL_INPUT(error,
                          "--metric_name %s is for %s, which this is not; leave it out, or set "
                          "--do_regression %s",
                          name, is_of_values ? "a regression" : "classes",
                          is_of_values ? "true" : "false");
    }
    if (name && string_equal(name, "matthews_correlation") && classify->problem == PROBLEM_MULTI) {
        return FAIL_INPUT(error, "--metric_name %s needs one class a row; leave it out", name);
    }
    return true;
}

/* The labelled rows, side by side with their predictions. */
typedef struct {
    size_t count;
    size_t width;        /* the classes, and one more if a row has a class that the model lacks */
    double *gold_values; /* [count] */
    double *values;      /* [count, width] */
    bool *gold_sets;     /* [count, width], like the next */
    bool *predicted_sets;
    int32_t *gold; /* [count], like the next */
    int32_t *predicted;
    float *spread; /* of one row */
} Table;

static void add_row(Table *table, const Classify *classify, const json_t *label,
                    const float *logits) {
    size_t row = table->count++;
    size_t at = row * table->width;
    table->predicted[row] = (int32_t)classify_interpret(classify, logits, table->values + at);
    classify_spread_label(classify, label, table->spread);
    table->gold_values[row] = json_real_value(label);
    for (size_t id = 0; id < table->width; id++) {
        table->gold[row] =
            table->spread[id] > table->spread[table->gold[row]] ? (int32_t)id : table->gold[row];
    }
    for (size_t id = 0; id < table->width; id++) {
        table->gold_sets[at + id] = classify->problem == PROBLEM_MULTI
                                        ? table->spread[id] >= 0.5F
                                        : (int32_t)id == table->gold[row];
        table->predicted_sets[at + id] = id < classify->task.output_width && logits[id] > 0;
    }
}

static bool has_unknown_class(const Classify *classify, Split split) {
    bool found = false;
    for (size_t i = 0; split == SPLIT_PREDICT && i < labels_count(&classify->labels); i++) {
        found |= labels_at(&classify->labels, i)->class_id == NO_LABEL;
    }
    return found;
}

/* An undefined score is null. */
static json_t *named_scores(const char *const *names, const double *values, size_t count) {
    json_t *scores = json_object();
    for (size_t i = 0; i < count; i++) {
        if (names[i] && json_object_set_new(scores, names[i], json_real_or_null(values[i])) != 0) {
            json_decref(scores);
            return NULL;
        }
    }
    return scores;
}

static bool is_glue(const Classify *classify, const char *name) {
    const char *task = classify->task.setup.options->task_name;
    return task && string_equal(task, name);
}

static bool score_values(const Classify *classify, const Table *table, json_t *scores,
                         Error *error) {
    ValueScores found;
    if (!values_score(table->gold_values, table->values, table->count, &found, error)) {
        return false;
    }
    const char *metric = classify->task.setup.options->metric_name;
    /* GLUE's metric says "pearson", and the one that --metric_name loads "pearsonr". */
    const char *names[] = {"mse", "pearson", "spearmanr",
                           metric && string_equal(metric, "pearsonr") ? metric : NULL,
                           is_glue(classify, "stsb") ? "combined_score" : NULL};
    double values[] = {found.mse, found.pearson, found.spearman, found.pearson,
                       (found.pearson + found.spearman) / 2};
    return json_object_update_new(scores, named_scores(names, values, COUNT_OF(names))) == 0 ||
           FAIL_MEMORY(error);
}

static bool score_classes(const Classify *classify, const Table *table, json_t *scores,
                          Error *error) {
    bool is_multi = classify->problem == PROBLEM_MULTI;
    ClassScores found;
    double area = NAN;
    bool ok = is_multi ? classes_score_sets(table->gold_sets, table->predicted_sets, table->count,
                                            table->width, &found, error)
                       : classes_score(table->gold, table->predicted, table->count, table->width,
                                       &found, error);
    if (!ok || !classes_roc_auc(table->gold_sets, table->values, table->count, table->width, &area,
                                error)) {
        return false;
    }
    Retrieval main = is_multi ? found.micro : table->width == 2 ? found.binary : found.macro;
    const char *names[] = {"accuracy",
                           "precision",
                           "recall",
                           "f1",
                           "f1_macro",
                           "f1_weighted",
                           "roc_auc",
                           is_multi ? NULL : "matthews_correlation",
                           is_glue(classify, "mrpc") || is_glue(classify, "qqp") ? "combined_score"
                                                                                 : NULL};
    double values[] = {found.accuracy, main.precision, main.recall,
                       main.f1,        found.macro.f1, found.weighted.f1,
                       area,           found.matthews, (found.accuracy + main.f1) / 2};
    return json_object_update_new(scores, named_scores(names, values, COUNT_OF(names))) == 0 ||
           FAIL_MEMORY(error);
}

bool classify_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error) {
    const Classify *classify = (const Classify *)task;
    size_t rows = outputs.count;
    size_t width = task->output_width + has_unknown_class(classify, split);
    Arena arena = {0};
    Table table = {0,
                   width,
                   arena_alloc(&arena, rows, sizeof(double)),
                   arena_alloc(&arena, rows * width, sizeof(double)),
                   arena_alloc(&arena, rows, width),
                   arena_alloc(&arena, rows, width),
                   arena_alloc(&arena, rows, sizeof(int32_t)),
                   arena_alloc(&arena, rows, sizeof(int32_t)),
                   arena_alloc(&arena, width + 1, sizeof(float))};
    bool ok = (table.gold_values && table.values && table.gold_sets && table.predicted_sets &&
               table.gold && table.predicted && table.spread) ||
              FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < rows; i++) {
        const json_t *label = classify_row(classify, split, i)->label;
        if (label) {
            add_row(&table, classify, label, outputs.values + i * task->output_width);
        }
    }
    if (ok && table.count > 0) {
        ok = (classify->problem == PROBLEM_REGRESSION ? score_values : score_classes)(
            classify, &table, scores, error);
    }
    arena_free(&arena);
    return ok;
}
