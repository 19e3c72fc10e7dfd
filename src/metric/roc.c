/* The area under a ROC curve is the chance that a positive outranks a negative, with half a point
 * for a tie, so it follows from the sum of the positives' ranks. */
#include <math.h>
#include <stdlib.h>

#include "metric/classes.h"
#include "metric/ranks.h"

bool classes_roc_auc(const bool *gold, const double *scores, size_t count, size_t classes,
                     double *area, Error *error) {
    double sum = 0;
    size_t scored = 0;
    for (size_t column = 0; count > 0 && column < classes; column++) {
        double *ranks = ranks_of(scores + column, count, classes, error);
        if (!ranks) {
            return false;
        }
        double positives = 0;
        double rank_sum = 0;
        for (size_t i = 0; i < count; i++) {
            if (gold[i * classes + column]) {
                positives++;
                rank_sum += ranks[i];
            }
        }
        free(ranks);
        double pairs = positives * ((double)count - positives);
        if (pairs > 0) {
            sum += (rank_sum - positives * (positives + 1) / 2) / pairs;
            scored++;
        }
    }
    *area = scored ? sum / (double)scored : NAN;
    return true;
}
