/* The ranked merges of byte-pair encoding, and their use on one word. */
#ifndef PACKTRAIN_TEXT_MERGES_H
#define PACKTRAIN_TEXT_MERGES_H

#include "text/pipeline/model.h"

typedef struct {
    struct Merge *slots;
    size_t mask;
} Merges;

/* `list` is a description's "merges", and `ids` its checked vocabulary. */
bool merges_load(Merges *merges, json_t *list, json_t *ids, Arena *arena, Error *error);

/* Checks one merge, "left right" or a list of the two, against the vocabulary. */
bool merges_check(const json_t *merge, json_t *ids, Error *error);

/* Merges the last `count` tokens in place, and returns how many are left; 0 without memory. */
size_t merges_apply(const Merges *merges, WordTokens tokens, size_t count);

#endif
