/* The area under a ROC curve is the chance that a positive outranks a negative, with half a point
 * for a tie. Only the positives are kept and sorted, as most classes are rare. */
#include <math.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "metric/classes.h"

typedef struct {
    Bytes positives; /* double: their scores */
    double points;
} Curve;

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

/* How many of the sorted values are below `score`, or with `ties` not above it. */
static size_t count_below(const double *values, size_t count, double score, bool ties) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        bool is_below = values[middle] < score || (ties && values[middle] == score);
        low = is_below ? middle + 1 : low;
        count = is_below ? count : middle;
    }
    return low;
}

static void add_negative(Curve *curve, double score) {
    const double *positives = BYTES_ITEMS(&curve->positives, double);
    size_t count = BYTES_COUNT(&curve->positives, double);
    size_t lower = count_below(positives, count, score, false);
    bool has_ties = lower < count && positives[lower] == score;
    size_t ties = has_ties ? count_below(positives, count, score, true) - lower : 0;
    curve->points += (double)(count - lower) - (double)ties / 2;
}

bool classes_roc_auc(ScoredExamples examples, double *area, Error *error) {
    Curve *curves = calloc(examples.classes + 1, sizeof *curves);
    bool *gold = calloc(examples.classes + 1, sizeof *gold);
    double *scores = calloc(examples.classes + 1, sizeof *scores);
    bool ok = curves && gold && scores;
    bool has_order = true;
    for (size_t example = 0; ok && example < examples.count; example++) {
        examples.read(examples.context, example, gold, scores);
        for (size_t i = 0; i < examples.classes; i++) {
            has_order &= !isnan(scores[i]);
            if (gold[i]) {
                BYTES_PUSH(&curves[i].positives, double, scores[i]);
                ok &= !curves[i].positives.failed;
            }
        }
    }
    for (size_t i = 0; ok && has_order && i < examples.classes; i++) {
        if (curves[i].positives.size > 0) {
            qsort(curves[i].positives.data, BYTES_COUNT(&curves[i].positives, double),
                  sizeof(double), by_value);
        }
    }
    for (size_t example = 0; ok && has_order && example < examples.count; example++) {
        examples.read(examples.context, example, gold, scores);
        for (size_t i = 0; i < examples.classes; i++) {
            if (!gold[i]) {
                add_negative(&curves[i], scores[i]);
            }
        }
    }
    double sum = 0;
    size_t scored = 0;
    for (size_t i = 0; curves && i < examples.classes; i++) {
        size_t positives = BYTES_COUNT(&curves[i].positives, double);
        double pairs = (double)positives * (double)(examples.count - positives);
        sum += pairs > 0 ? curves[i].points / pairs : 0;
        scored += pairs > 0;
        bytes_free(&curves[i].positives);
    }
    *area = scored && has_order ? sum / (double)scored : NAN;
    free(curves);
    free(gold);
    free(scores);
    return ok || FAIL_MEMORY(error);
}
