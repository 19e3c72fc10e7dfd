/* From logits to the few next tokens that the host chooses among, by the steps of Transformers'
 * logits processors, in their order. */
#ifndef PACKTRAIN_SEARCH_PROCESSORS_H
#define PACKTRAIN_SEARCH_PROCESSORS_H

#include "graph/graph.h"
#include "search/settings.h"

/* What of a search shapes the program. Its other settings are arguments. */
typedef struct {
    bool has_beams;
    size_t seen_size, banned_size; /* of each beam's two TokenSets; 0 for one that is not needed */
    bool samples;
    bool has_top_p;
    bool renormalises;
    size_t top_k;      /* 0 keeps all */
    size_t least_kept; /* by top-p */
    size_t offers;     /* next tokens that come back for each beam */
} Processors;

Processors processors_of(const SearchSettings *search, size_t vocabulary);

enum { FACTOR_PENALTY, FACTOR_TEMPERATURE, FACTOR_TOP_P, FACTOR_COUNT };

/* In millionths, since the program takes only integers. */
void processors_write_factors(const SearchSettings *search, int32_t factors[FACTOR_COUNT]);

/* All are i32. Those that the processors do not need may be NULL. */
typedef struct {
    Tensor factors;      /* [FACTOR_COUNT] */
    Tensor keys;         /* [beams, 1], from which the random numbers follow */
    Tensor seen, banned; /* [beams, size] */
} ProcessorInputs;

/* Each is [beams, offers], as the members of Offers. */
typedef struct {
    Tensor tokens, scores, priorities;
} Offered;

/* `logits` is [beams, vocabulary]. */
Offered processors_apply(Processors processors, ProcessorInputs inputs, Tensor logits);

#endif
