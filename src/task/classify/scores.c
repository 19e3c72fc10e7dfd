/* Every score that suits the problem, over the rows that have a label. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "metric/classes.h"
#include "task/classify/classify.h"

size_t classify_best(const float *values, size_t count) {
    size_t best = 0;
    for (size_t id = 1; id < count; id++) {
        best = values[id] > values[best] ? id : best;
    }
    return best;
}

/* The logarithm of the softmax's denominator; 0 where the classes are independent. */
double classify_normalizer(const Classify *classify, const float *logits) {
    size_t classes = classify->task.output_width;
    if (classify->problem == PROBLEM_MULTI) {
        return 0;
    }
    double highest = logits[classify_best(logits, classes)];
    double sum = 0;
    for (size_t id = 0; id < classes; id++) {
        sum += exp(logits[id] - highest);
    }
    return highest + log(sum);
}

double classify_probability(const Classify *classify, float logit, double normalizer) {
    return classify->problem == PROBLEM_MULTI ? 1 / (1 + exp(-(double)logit))
                                              : exp(logit - normalizer);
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

/* The labelled rows, side by side with their predictions. The arrays are [count]. */
typedef struct {
    const Classify *classify;
    size_t count;
    size_t width; /* the classes, and one more if a row has a class that the model lacks */
    const json_t **labels;
    const float **logits;
    double *normalizers;
    int32_t *gold;
    int32_t *predicted;
    float *spread; /* [width + 1], of one row */
    Arena arena;
} Table;

static void add_row(Table *table, const json_t *label, const float *logits) {
    const Classify *classify = table->classify;
    size_t row = table->count++;
    classify_spread_label(classify, label, table->spread);
    table->labels[row] = label;
    table->logits[row] = logits;
    table->normalizers[row] = classify_normalizer(classify, logits);
    table->gold[row] = (int32_t)classify_best(table->spread, table->width);
    table->predicted[row] = (int32_t)classify_best(logits, classify->task.output_width);
}

/* The scores rise with the probabilities, which is all that a ranking needs. */
static void read_row(void *context, size_t row, bool *gold, double *scores) {
    const Table *table = context;
    const Classify *classify = table->classify;
    bool is_multi = classify->problem == PROBLEM_MULTI;
    if (is_multi) {
        classify_spread_label(classify, table->labels[row], table->spread);
    }
    for (size_t id = 0; id < table->width; id++) {
        gold[id] = is_multi ? table->spread[id] >= 0.5F : (int32_t)id == table->gold[row];
        scores[id] = id < classify->task.output_width
                         ? table->logits[row][id] - table->normalizers[row]
                         : -INFINITY;
    }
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

static bool score_values(Table *table, json_t *scores, Error *error) {
    const Classify *classify = table->classify;
    double *gold = arena_alloc(&table->arena, 2 * table->count, sizeof *gold);
    for (size_t row = 0; gold && row < table->count; row++) {
        gold[row] = json_real_value(table->labels[row]);
        gold[table->count + row] = table->logits[row][0];
    }
    ValueScores found;
    if (!(gold || FAIL_MEMORY(error)) ||
        !values_score(gold, gold + table->count, table->count, &found, error)) {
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

static bool score_classes(Table *table, json_t *scores, Error *error) {
    const Classify *classify = table->classify;
    ScoredExamples examples = {table->count, table->width, read_row, table};
    bool is_multi = classify->problem == PROBLEM_MULTI;
    ClassScores found;
    double area = NAN;
    bool ok = is_multi ? classes_score_sets(examples, &found, error)
                       : classes_score(table->gold, table->predicted, table->count, table->width,
                                       &found, error);
    if (!ok || !classes_roc_auc(examples, &area, error)) {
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
    bool has_unknown = split == SPLIT_PREDICT && !labels_are_all_classes(&task->labels);
    Table table = {.classify = classify, .width = task->output_width + has_unknown};
    table.labels = (const json_t **)arena_alloc(&table.arena, rows, sizeof *table.labels);
    table.logits = (const float **)arena_alloc(&table.arena, rows, sizeof *table.logits);
    table.normalizers = arena_alloc(&table.arena, rows, sizeof(double));
    table.gold = arena_alloc(&table.arena, rows, sizeof(int32_t));
    table.predicted = arena_alloc(&table.arena, rows, sizeof(int32_t));
    table.spread = arena_alloc(&table.arena, table.width + 1, sizeof(float));
    bool ok = (table.labels && table.logits && table.normalizers && table.gold && table.predicted &&
               table.spread) ||
              FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < rows; i++) {
        const json_t *label = rows_at(&task->rows[split], i)->cells[CLASSIFY_LABEL];
        if (label) {
            add_row(&table, label, outputs.values + i * task->output_width);
        }
    }
    if (ok && table.count > 0) {
        ok = (classify->problem == PROBLEM_REGRESSION ? score_values
                                                      : score_classes)(&table, scores, error);
    }
    arena_free(&table.arena);
    return ok;
}
