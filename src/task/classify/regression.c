/* The scores of a regression, over the rows that have a label. */
#include <math.h>
#include <stdlib.h>

#include "base/strings.h"
#include "metric/classes.h"
#include "task/classify/classify.h"

double classify_nearest_grade(const Classify *classify, double value) {
    return fmin(fmax(nearbyint(value), classify->lowest_grade), classify->highest_grade);
}

/* Both are [targets, stride], with `count` values for each target. */
typedef struct {
    double *gold, *predicted;
    size_t stride, count;
} Values;

static void collect(const Classify *classify, Split split, Outputs outputs, Values *values) {
    size_t targets = classify->task.output_width;
    for (size_t i = 0; i < outputs.count; i++) {
        const json_t *label = rows_at(&classify->task.rows[split], i)->cells[CLASSIFY_LABEL];
        if (!label) {
            continue;
        }
        classify_spread_label(classify, label, classify->values);
        for (size_t id = 0; id < targets; id++) {
            size_t place = id * values->stride + values->count;
            values->gold[place] =
                json_is_real(label) ? json_real_value(label) : classify->values[id];
            values->predicted[place] = outputs.values[i * targets + id];
        }
        values->count++;
    }
}

/* Rounds the predictions in place. NAN if a label is no whole number. */
static double kappa_of(const Classify *classify, Values values) {
    for (size_t i = 0; i < values.count; i++) {
        if (values.gold[i] != floor(values.gold[i])) {
            return NAN;
        }
        values.predicted[i] = classify_nearest_grade(classify, values.predicted[i]);
    }
    return grades_quadratic_kappa(values.gold, values.predicted, values.count);
}

/* `mean` gets each score's mean over the targets, and `each` their RMSE by name. */
static bool score_targets(const Classify *classify, Values values, ValueScores *mean, json_t *each,
                          Error *error) {
    size_t targets = classify->task.output_width;
    bool ok = true;
    for (size_t id = 0; ok && id < targets; id++) {
        ValueScores found;
        ok = values_score(values.gold + id * values.stride, values.predicted + id * values.stride,
                          values.count, &found, error);
        mean->mse += found.mse / (double)targets;
        mean->rmse += found.rmse / (double)targets;
        mean->pearson += found.pearson / (double)targets;
        mean->spearman += found.spearman / (double)targets;
        json_t *key = json_sprintf("rmse_%s", classify_class_name(classify, id));
        ok = ok &&
             classify_add_scores(
                 each, &(NamedScore){json_string_value(key), found.rmse, targets > 1}, 1, error);
        json_decref(key);
    }
    return ok;
}

static bool score(const Classify *classify, Values values, json_t *scores, Error *error) {
    const Options *options = classify->task.setup.options;
    ValueScores mean = {0};
    json_t *each = json_object();
    bool ok = score_targets(classify, values, &mean, each, error);
    const NamedScore named[] = {
        {"mse", mean.mse, true},
        {"rmse", sqrt(mean.mse), true},
        {"mcrmse", mean.rmse,
         classify->task.output_width > 1 || classify_wants_score(classify, "mcrmse")},
        /* GLUE's metric says "pearson", and the one that --metric_name loads "pearsonr". */
        {"pearson", mean.pearson, true},
        {"spearmanr", mean.spearman, true},
        {"pearsonr", mean.pearson, classify_wants_score(classify, "pearsonr")},
        {"combined_score", (mean.pearson + mean.spearman) / 2,
         options->task_name && string_equal(options->task_name, "stsb")},
        {"qwk", kappa_of(classify, values), classify->has_grades},
    };
    ok = ok && classify_add_scores(scores, named, COUNT_OF(named), error) &&
         (json_object_update(scores, each) == 0 || FAIL_MEMORY(error));
    json_decref(each);
    return ok;
}

bool classify_score_values(const Classify *classify, Split split, Outputs outputs, json_t *scores,
                           Error *error) {
    size_t size = outputs.count * classify->task.output_width;
    double *all = calloc(2 * size + 1, sizeof *all);
    if (!all) {
        return FAIL_MEMORY(error);
    }
    Values values = {all, all + size, outputs.count, 0};
    collect(classify, split, outputs, &values);
    bool ok = values.count == 0 || score(classify, values, scores, error);
    free(all);
    return ok;
}
