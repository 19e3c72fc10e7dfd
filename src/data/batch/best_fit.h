/* For the packer only: which of the waiting examples fill the rest of a row best. */
#ifndef PACKTRAIN_DATA_BATCH_BEST_FIT_H
#define PACKTRAIN_DATA_BATCH_BEST_FIT_H

#include <stddef.h>
#include <stdint.h>

/* Waiting examples that are alike: of one length and, with two streams, one number of targets. */
typedef struct {
    size_t length;
    size_t targets;
    size_t first; /* in the packer's list */
    size_t count;
} Bucket;

/* Those that may join the row, longest first, and room to work in. */
typedef struct {
    const Bucket *buckets;
    size_t count;
    uint64_t *bits;  /* one for each token of a row, and one more */
    size_t *indexes; /* likewise */
} Candidates;

/* Both give `chosen` the bucket of each example that joins, in order, and return how many do. It
 * needs a place for each token of the room. The first finds the best set, and the second a good
 * one. */
size_t best_fit_choose(Candidates candidates, size_t room, size_t *chosen);
size_t best_fit_choose_pairs(Candidates candidates, size_t source_room, size_t target_room,
                             size_t *chosen);

#endif
