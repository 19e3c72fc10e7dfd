/* For the packer only: which of the waiting examples fill the rest of a row best. */
#ifndef PACKTRAIN_DATA_BATCH_BEST_FIT_H
#define PACKTRAIN_DATA_BATCH_BEST_FIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t example;
    size_t length;
    size_t targets;
    bool chosen;
} Waiting;

/* Those that may join the row, longest first, and room to work in. */
typedef struct {
    Waiting *waiting;
    size_t count;
    uint64_t *bits;  /* one for each token of a row, and one more */
    size_t *indexes; /* two for each */
} Candidates;

/* Both set `chosen`. The first finds the best set, and the second a good one. */
void best_fit_choose(Candidates candidates, size_t room);
void best_fit_choose_pairs(Candidates candidates, size_t source_room, size_t target_room);

#endif
