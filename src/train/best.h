/* Keeping the best model, and stopping early. */
#ifndef PACKTRAIN_TRAIN_BEST_H
#define PACKTRAIN_TRAIN_BEST_H

#include "checkpoint/progress.h"
#include "task/task.h"

/* Takes an evaluation into account, if the flags care. Returns whether it is the best so far and
 * should get a checkpoint. A tie keeps the earlier model. */
bool best_update(Best *best, const TaskSetup *setup, size_t step, json_t *scores);

bool best_stops_early(Best best, const Options *options);

#endif
