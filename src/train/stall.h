/* Warns, once each, when the weights or the validation loss stop changing. It measures stretches of
 * a run in Totals.effort, so that a warm-up or the end of a schedule counts for little. */
#ifndef PACKTRAIN_TRAIN_STALL_H
#define PACKTRAIN_TRAIN_STALL_H

#include "train/updates.h"

enum { STALL_PROBES = 4 };

/* A zeroed one with its plan can watch the loss. */
typedef struct {
    const Plan *plan;

    size_t probes[STALL_PROBES]; /* small parameters that stand for all */
    size_t probe_size;           /* their number of values */
    float *values;               /* as they were at `read_at`, then room for a new reading */
    Totals read_at;
    bool warned_of_weights;

    double loss; /* as it was at `loss_at`, since when it has not moved */
    Totals loss_at;
    size_t same_losses; /* evaluations that gave it */
    bool loss_has_moved;
    bool warned_of_loss;
} StallWatch;

/* Reads the weights as they start. Free it even after a failure. */
bool stall_open(StallWatch *watch, const Plan *plan, const Engine *engine, Error *error);
void stall_free(StallWatch *watch);

/* Seldom true, as a check has to wait for the devices. */
bool stall_weights_are_due(const StallWatch *watch, Totals totals);

/* These take totals that include every update that was started. */
bool stall_check_weights(StallWatch *watch, const Engine *engine, Totals totals, Error *error);
void stall_check_loss(StallWatch *watch, Totals totals, double loss);

#endif
