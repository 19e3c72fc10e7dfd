/* Every score that suits the problem, over the rows that have a label. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "metric/classes.h"
#include "metric/ranks.h"
#include "task/cells.h"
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
    return classify->problem == PROBLEM_REGRESSION ? logit
           : classify->problem == PROBLEM_MULTI    ? 1 / (1 + exp(-(double)logit))
                                                   : exp(logit - normalizer);
}

bool classify_wants_score(const Classify *classify, const char *name) {
    static const char PREFIX[] = "eval_";
    const Options *options = classify->task.setup.options;
    const char *best = options->metric_for_best_model;
    best = best && string_starts_with(best, PREFIX) ? best + strlen(PREFIX) : best;
    return (options->metric_name && string_equal(options->metric_name, name)) ||
           (best && string_equal(best, name));
}

static bool are_classes_numbers(const Classify *classify) {
    size_t id = 0;
    while (cell_number(json_array_get(classify->task.classes, id), &(double){0})) {
        id++;
    }
    return id == classify->task.output_width;
}

static bool check_kappa(const Classify *classify, Error *error) {
    const Task *task = &classify->task;
    bool has_labels = task->setup.wanted[SPLIT_TRAIN] || task->setup.wanted[SPLIT_EVAL];
    if (classify->problem == PROBLEM_MULTI ||
        (classify->problem == PROBLEM_REGRESSION && !classify->has_grades && has_labels)) {
        return FAIL_INPUT(
            error, "the score qwk needs one class or one whole number a row; choose another");
    }
    if (classify->problem != PROBLEM_REGRESSION && task->output_width > 2 &&
        !task->label_list.names && task->setup.wanted[SPLIT_TRAIN] &&
        !are_classes_numbers(classify)) {
        event_warning(task->setup.listener,
                      "qwk takes the classes as grades from \"%s\" to \"%s\"; give their true "
                      "order with --label_list",
                      classify_class_name(classify, 0),
                      classify_class_name(classify, task->output_width - 1));
    }
    return true;
}

bool classify_check_metric(const Classify *classify, Error *error) {
    const char *name = classify->task.setup.options->metric_name;
    bool is_of_values = name && (string_ends_with(name, "mse") || string_equal(name, "pearsonr") ||
                                 string_equal(name, "spearmanr"));
    if (name && !string_equal(name, "qwk") &&
        is_of_values != (classify->problem == PROBLEM_REGRESSION)) {
        return FAIL_INPUT(error,
                          "--metric_name %s is for %s, which this is not; leave it out, or set "
                          "--do_regression %s",
                          name, is_of_values ? "a regression" : "classes",
                          is_of_values ? "true" : "false");
    }
    if (name && string_equal(name, "matthews_correlation") && classify->problem == PROBLEM_MULTI) {
        return FAIL_INPUT(error, "--metric_name %s needs one class a row; leave it out", name);
    }
    /* A user's own metric may have this name too. */
    bool is_ours = !classify->task.setup.wants_metric_arrays || (name && string_equal(name, "qwk"));
    return !is_ours || !classify_wants_score(classify, "qwk") || check_kappa(classify, error);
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

bool classify_add_scores(json_t *scores, const NamedScore *named, size_t count, Error *error) {
    for (size_t i = 0; i < count; i++) {
        if (named[i].applies &&
            json_object_set_new(scores, named[i].name, json_real_or_null(named[i].value)) != 0) {
            return FAIL_MEMORY(error);
        }
    }
    return true;
}

static bool is_glue(const Classify *classify, const char *name) {
    const char *task = classify->task.setup.options->task_name;
    return task && string_equal(task, name);
}

/* The grades are the classes' places: by value if they are numbers, and else as the model lists
 * them. A class that the model lacks has no place. */
static bool score_kappa(Table *table, double *kappa, Error *error) {
    const Classify *classify = table->classify;
    size_t classes = classify->task.output_width;
    bool are_numbers = are_classes_numbers(classify);
    double *values = arena_alloc(&table->arena, classes, sizeof *values);
    double *gold = arena_alloc(&table->arena, 2 * table->count, sizeof *gold);
    for (size_t id = 0; values && id < classes; id++) {
        values[id] = (double)id;
        (void)(are_numbers && cell_number(json_array_get(classify->task.classes, id), &values[id]));
    }
    double *places =
        (values && gold) || FAIL_MEMORY(error) ? ranks_of(values, classes, 1, error) : NULL;
    if (!places) {
        return false;
    }
    for (size_t row = 0; row < table->count; row++) {
        gold[row] = (size_t)table->gold[row] < classes ? places[table->gold[row]] : NAN;
        gold[table->count + row] = places[table->predicted[row]];
    }
    *kappa = grades_quadratic_kappa(gold, gold + table->count, table->count);
    free(places);
    return true;
}

/* The log loss is against the labels as they are given: soft, but neither smoothed nor weighted. */
static bool score_confidence(Table *table, double *log_loss, double *precision, Error *error) {
    const Classify *classify = table->classify;
    bool is_multi = classify->problem == PROBLEM_MULTI;
    bool *gold = arena_alloc(&table->arena, table->width, sizeof *gold);
    double *values = arena_alloc(&table->arena, table->width, sizeof *values);
    if (!gold || !values) {
        return FAIL_MEMORY(error);
    }
    for (size_t row = 0; row < table->count; row++) {
        read_row(table, row, gold, values);
        *precision += classes_average_precision(gold, values, table->width,
                                                (size_t)classify->task.setup.options->map_k);
        for (size_t id = 0; id < table->width; id++) {
            values[id] = is_multi ? 1 / (1 + exp(-values[id])) : exp(values[id]);
        }
        classify_spread_label(classify, table->labels[row], table->spread);
        *log_loss += classes_log_loss(table->spread, values, table->width, is_multi);
    }
    *precision /= (double)table->count;
    *log_loss /= (double)table->count;
    return true;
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
    size_t classes = classify->task.output_width;
    bool has_grades = !is_multi && ((classes > 2 && are_classes_numbers(classify)) ||
                                    classify_wants_score(classify, "qwk"));
    double kappa = NAN;
    double log_loss = 0;
    double precision = 0;
    if (!ok || !classes_roc_auc(examples, &area, error) ||
        !score_confidence(table, &log_loss, &precision, error) ||
        (has_grades && !score_kappa(table, &kappa, error))) {
        return false;
    }
    Retrieval main = is_multi ? found.micro : table->width == 2 ? found.binary : found.macro;
    const NamedScore named[] = {
        {"accuracy", found.accuracy, true},
        {"precision", main.precision, true},
        {"recall", main.recall, true},
        {"f1", main.f1, true},
        {"f1_macro", found.macro.f1, true},
        {"f1_weighted", found.weighted.f1, true},
        {"roc_auc", area, true},
        {"matthews_correlation", found.matthews, !is_multi},
        {"combined_score", (found.accuracy + main.f1) / 2,
         is_glue(classify, "mrpc") || is_glue(classify, "qqp")},
        {"log_loss", log_loss, true},
        {"qwk", kappa, has_grades},
        {"map_at_k", precision,
         classes > (size_t)classify->task.setup.options->map_k ||
             classify_wants_score(classify, "map_at_k")},
    };
    return classify_add_scores(scores, named, COUNT_OF(named), error);
}

bool classify_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error) {
    const Classify *classify = (const Classify *)task;
    if (classify->problem == PROBLEM_REGRESSION) {
        return classify_score_values(classify, split, outputs, scores, error);
    }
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
    ok = ok && (table.count == 0 || score_classes(&table, scores, error));
    arena_free(&table.arena);
    return ok;
}
