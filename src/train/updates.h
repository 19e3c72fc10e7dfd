/* Makes the updates. The host packs and queues one while the devices still run the one before,
 * so an update's loss arrives a step late, unless it is waited for. */
#ifndef PACKTRAIN_TRAIN_UPDATES_H
#define PACKTRAIN_TRAIN_UPDATES_H

#include "train/engine.h"
#include "train/plan.h"

typedef struct {
    size_t steps;
    size_t examples;
    size_t real_tokens;
    size_t slots;
    size_t micro_steps;
    size_t without_labels; /* updates that were left out */
    size_t not_finite;     /* updates that the devices skipped */
    size_t overflows;      /* and those that they skipped to lower the loss scale of fp16 */
    size_t applied;
    double loss_sum; /* over the applied updates */
    double effort;   /* the same updates, each counting as its rate over the peak rate */
    double norm;     /* of the last gradient, before clipping */
    double rate;     /* that the schedule gave the last update */
} Totals;

/* Set the first two and zero the rest. */
typedef struct {
    Engine *engine;
    const Plan *plan;
    Totals totals;
    Examples update;
    Packing packing;
    Pending running;
    size_t running_step; /* from 1, if `running` ends an update; else 0 */
    size_t failures_in_a_row;
    size_t overflows_in_a_row;
} Updater;

/* What to try when gradients are not finite. */
const char *updater_advice(const Updater *updater);

/* Starts the next update. */
bool updater_advance(Updater *updater, Error *error);

/* Waits until the totals include every update that was started. */
bool updater_settle(Updater *updater, Error *error);

void updater_free(Updater *updater);

#endif
