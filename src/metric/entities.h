/* Entity precision, recall and F1 as seqeval's default mode (and conlleval) gives them. */
#ifndef PACKTRAIN_METRIC_ENTITIES_H
#define PACKTRAIN_METRIC_ENTITIES_H

#include <stddef.h>

#include "base/error.h"

typedef struct {
    const char *type; /* NULL for the micro average */
    double precision;
    double recall;
    double f1;
    size_t support; /* entities in the gold tags */
} EntityScore;

typedef struct EntityScorer EntityScorer;

EntityScorer *entities_new(Error *error);
void entities_free(EntityScorer *scorer);

/* Adds one sentence of `count` tags, such as "B-LOC". The strings are not kept. */
bool entities_add(EntityScorer *scorer, const char *const *gold, const char *const *predicted,
                  size_t count, Error *error);

EntityScore entities_overall(const EntityScorer *scorer);

/* The share of equal tags, O included. */
double entities_accuracy(const EntityScorer *scorer);

/* Types seen among gold or predicted entities, sorted by name. The scorer owns the names. */
size_t entities_type_count(const EntityScorer *scorer);
EntityScore entities_of_type(const EntityScorer *scorer, size_t index);

#endif
