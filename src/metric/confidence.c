/* The scores of one example that look at every class's probability, and not only the best. */
#include <float.h>
#include <math.h>

#include "base/sizes.h"
#include "metric/classes.h"

/* A NaN stays one. */
static double clipped_log(double probability) {
    return log(probability < DBL_EPSILON       ? DBL_EPSILON
               : probability > 1 - DBL_EPSILON ? 1 - DBL_EPSILON
                                               : probability);
}

double classes_log_loss(const float *truth, const double *probabilities, size_t classes,
                        bool are_independent) {
    double loss = 0;
    for (size_t id = 0; id < classes; id++) {
        loss -= truth[id] * clipped_log(probabilities[id]);
        loss -= are_independent ? (1 - truth[id]) * clipped_log(1 - probabilities[id]) : 0;
    }
    return are_independent ? loss / (double)classes : loss;
}

static bool comes_before(const double *scores, size_t a, size_t b) {
    return scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
}

static size_t place_of(const double *scores, size_t classes, size_t id) {
    size_t place = 0;
    for (size_t other = 0; other < classes; other++) {
        place += comes_before(scores, other, id);
    }
    return place;
}

double classes_average_precision(const bool *gold, const double *scores, size_t classes, size_t k) {
    double sum = 0;
    size_t true_count = 0;
    for (size_t id = 0; id < classes; id++) {
        true_count += gold[id];
        /* A class with this score cannot be predicted at all. */
        size_t place = gold[id] && scores[id] > -INFINITY ? place_of(scores, classes, id) : k;
        for (size_t other = 0; place < k && other < classes; other++) {
            bool is_hit = other == id || (gold[other] && comes_before(scores, other, id));
            sum += is_hit / (double)(place + 1);
        }
    }
    return true_count > 0 ? sum / (double)smaller(true_count, k) : 0;
}
