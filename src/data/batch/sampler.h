/* Which examples make up each update. That depends only on the settings, the epoch and the
 * examples' lengths: not on devices or packing, nor on which updates were asked for before. */
#ifndef PACKTRAIN_DATA_BATCH_SAMPLER_H
#define PACKTRAIN_DATA_BATCH_SAMPLER_H

#include "data/batch/dataset.h"

typedef enum {
    ORDER_BALANCED, /* shuffled, then swapped between nearby updates to even out their tokens */
    ORDER_RANDOM,
    ORDER_SEQUENTIAL,
} Order;

typedef struct {
    Order order;
    uint64_t seed;
    size_t batch;   /* examples in an update */
    bool drop_last; /* leave out an epoch's last update if it is short */
} SamplerSettings;

typedef struct Sampler Sampler;

/* Borrows the dataset. */
Sampler *sampler_new(const Dataset *dataset, SamplerSettings settings, Error *error);
void sampler_free(Sampler *sampler);

size_t sampler_updates_per_epoch(const Sampler *sampler);

/* `step` counts updates from the start of the first epoch. Valid until the next call. */
Selection sampler_update(Sampler *sampler, size_t step);

#endif
