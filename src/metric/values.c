/* The scores of a regression, and of grades. */
#include <math.h>
#include <stdlib.h>

#include "metric/classes.h"
#include "metric/ranks.h"

/* Summed as distances from the first value, so that the mean of equal values is exact. */
static double mean_of(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += values[i] - values[0];
    }
    return values[0] + sum / (double)count;
}

static double correlation(const double *a, const double *b, size_t count) {
    double a_mean = mean_of(a, count);
    double b_mean = mean_of(b, count);
    double products = 0;
    double a_squares = 0;
    double b_squares = 0;
    for (size_t i = 0; i < count; i++) {
        products += (a[i] - a_mean) * (b[i] - b_mean);
        a_squares += (a[i] - a_mean) * (a[i] - a_mean);
        b_squares += (b[i] - b_mean) * (b[i] - b_mean);
    }
    double scale = sqrt(a_squares) * sqrt(b_squares);
    return isnormal(scale) ? fmax(-1, fmin(1, products / scale)) : NAN;
}

/* The squared error that chance would give follows from the two means and variances, so no table
 * of all pairs of grades is needed. */
double grades_quadratic_kappa(const double *gold, const double *predicted, size_t count) {
    if (count == 0) {
        return NAN;
    }
    double gold_mean = mean_of(gold, count);
    double predicted_mean = mean_of(predicted, count);
    double observed = 0;
    double expected = (double)count * pow(gold_mean - predicted_mean, 2);
    for (size_t i = 0; i < count; i++) {
        observed += pow(gold[i] - predicted[i], 2);
        expected += pow(gold[i] - gold_mean, 2) + pow(predicted[i] - predicted_mean, 2);
    }
    return expected > 0 ? 1 - observed / expected : NAN;
}

bool values_score(const double *gold, const double *predicted, size_t count, ValueScores *scores,
                  Error *error) {
    *scores = (ValueScores){NAN, NAN, NAN, NAN};
    if (count == 0) {
        return true;
    }
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        squares += (gold[i] - predicted[i]) * (gold[i] - predicted[i]);
    }
    scores->mse = squares / (double)count;
    scores->rmse = sqrt(scores->mse);
    scores->pearson = correlation(gold, predicted, count);

    double *gold_ranks = ranks_of(gold, count, 1, error);
    double *predicted_ranks = gold_ranks ? ranks_of(predicted, count, 1, error) : NULL;
    bool ok = predicted_ranks != NULL;
    if (ok) {
        scores->spearman = correlation(gold_ranks, predicted_ranks, count);
    }
    free(gold_ranks);
    free(predicted_ranks);
    return ok;
}
