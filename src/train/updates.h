/* Makes the updates. The host packs and queues one while the devices still run the one before,
 * so an update's loss arrives a step late, unless it is waited for. */
#ifndef PACKTRAIN_TRAIN_UPDATES_H
#define PACKTRAIN_TRAIN_UPDATES_H

#include "checkpoint/progress.h"
#include "plan/plan.h"
#include "program/engine.h"

/* What a host would like done after an update. All hosts receive it at the same update. */
typedef struct {
    bool save, stop;
} Requests;

/* Set the first three and zero the rest. */
typedef struct {
    Engine *engine;
    const Plan *plan;
    Totals totals;
    Examples update;
    Bytes description; /* of that, for a joint loss */
    Packing packings[LAYOUT_KINDS];
    Pending running;
    size_t running_step; /* from 1, if `running` ends an update; else 0 */
    Requests own;        /* to be sent with the next update */
    Requests received;   /* from any host, until they are cleared */
} Updater;

/* Starts the next update. After ERROR_STOPPED it is as if that had never begun. */
bool updater_advance(Updater *updater, Error *error);

/* Waits until the totals include every update that was started. */
bool updater_wait(Updater *updater, Error *error);

void updater_free(Updater *updater);

/* Fails if the model is not worth saving, and otherwise tells of the updates that were skipped. */
bool updater_check_outcome(const Updater *updater, Error *error);

#endif
