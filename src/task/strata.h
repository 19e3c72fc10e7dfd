/* The training rows in the order of their labels, from which a part is taken evenly. */
#ifndef PACKTRAIN_TASK_STRATA_H
#define PACKTRAIN_TASK_STRATA_H

#include "task/task.h"

typedef struct {
    double stratum;
    uint64_t lot; /* orders the rows of a stratum; without folds, those of a group share it */
    size_t index;
} RankedRow;

/* From malloc. Rows without a label come last. The order depends on `purpose` and --data_seed, but
 * not on --seed, so that runs stay comparable. */
RankedRow *strata_rank(const Task *task, const char *purpose, Error *error);

/* Whether each stratum is one class. */
bool strata_are_classes(const Task *task);

#endif
