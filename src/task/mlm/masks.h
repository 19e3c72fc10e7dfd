/* Chooses the tokens to predict, and hides them, as an example is put together. */
#ifndef PACKTRAIN_TASK_MLM_MASKS_H
#define PACKTRAIN_TASK_MLM_MASKS_H

#include "data/batch/examples.h"
#include "task/setup.h"

typedef struct {
    const TaskSetup *setup;
    uint64_t key;
    size_t most;         /* tokens to choose */
    size_t second_start; /* as in Example */
    Bytes tokens;
    Bytes targets;
} Masking;

/* The head's shape must hold any one example, so the count has a limit. It lies five standard
 * deviations above the mean, and seven with whole words. */
size_t masking_most(const TaskSetup *setup, size_t length);

/* For example `index`, which will have `length` tokens. */
Masking masking_start(const TaskSetup *setup, uint64_t epoch_key, size_t index, size_t length);

/* No word spans two calls. */
void masking_add(Masking *masking, const int32_t *ids, size_t count, bool maskable);

/* Adds the example, and frees the masking. */
bool masking_finish(Masking *masking, size_t id, Examples *into, Error *error);

#endif
