/* DeBERTa's relative positions: a learnt vector for each bucket of distances, from which each layer
 * makes a query and a key. Attention gets them for each offset in a row, so nothing is looked up
 * for each pair of tokens. */
#ifndef PACKTRAIN_MODEL_DEBERTA_DISTANCES_H
#define PACKTRAIN_MODEL_DEBERTA_DISTANCES_H

#include "model/bert/encoder.h"
#include "model/deberta/config.h"

/* The row of the table for a query's position minus its key's. */
int64_t deberta_distance_row(const DebertaConfig *deberta, int64_t distance);

/* What all layers share. */
typedef struct {
    const ModelConfig *config;
    States table; /* only the rows that a row of tokens can reach */
    /* For each of attention_offsets, the row of `table` for its key and for its query. */
    Tensor key_rows, query_rows;
} Distances;

Distances deberta_distances(Scope model, const ModelConfig *config, int64_t length);

/* For RelativePositions, with Distances as the context. */
void deberta_add_distances(const void *context, Scope layer, Attention *attention);

#endif
