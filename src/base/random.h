/* Counter-based random numbers: each value is a pure function of a key and a counter, so no
 * result depends on the order in which values are drawn. */
#ifndef PACKTRAIN_BASE_RANDOM_H
#define PACKTRAIN_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* Independent uses of one seed. The numbers are part of what a seed means: only append. */
typedef enum {
    RANDOM_WEIGHTS = 1,
    RANDOM_ORDER,
    RANDOM_TOKENS,
    RANDOM_REDRAWN_WEIGHTS,
    RANDOM_UPDATES,
    RANDOM_SAMPLES
} RandomUse;

/* 64 random bits, which also serve as the key of a derived stream. */
uint64_t random_bits(uint64_t key, uint64_t counter);

/* The key of the stream that `name` selects under `key`. */
uint64_t random_named(uint64_t key, const char *name);

/* Uniform in [0, 1). */
double random_uniform(uint64_t key, uint64_t counter);

void random_fill_normal(uint64_t key, float deviation, float *values, size_t count);

/* Where a random permutation of 0..count-1 sends `index`. Needs no table, whatever the count. */
uint64_t random_permute(uint64_t key, uint64_t index, uint64_t count);

#endif
