/* Keeping the best model, and stopping early. */
#ifndef PACKTRAIN_TRAIN_BEST_H
#define PACKTRAIN_TRAIN_BEST_H

#include "base/event.h"
#include "checkpoint/progress.h"

typedef struct {
    const char *metric; /* as in --metric_for_best_model, or NULL for the loss */
    bool has_direction; /* otherwise the metric's name tells whether greater is better */
    bool greater_is_better;
    bool saves;       /* a checkpoint at each better score */
    size_t patience;  /* evaluations without a clear gain that end the run, or 0 */
    double threshold; /* of a clear gain */
} BestSettings;

/* Compares an evaluation with the best so far, if the settings ask for that. Returns whether it is
 * better and should get a checkpoint. A tie keeps the earlier model. */
bool best_update(Best *best, const BestSettings *settings, size_t step, json_t *scores,
                 Listener listener);

bool best_stops_early(Best best, const BestSettings *settings);

#endif
