/* The ranked merges of byte-pair encoding, and their use on one word. */
#ifndef PACKTRAIN_TEXT_MERGES_H
#define PACKTRAIN_TEXT_MERGES_H

#include <jansson.h>

#include "base/arena.h"
#include "base/bytes.h"
#include "text/unicode.h"

typedef struct {
    struct Merge *slots;
    size_t mask;
} Merges;

/* `list` is a description's "merges", and `ids` its checked vocabulary. */
bool merges_load(Merges *merges, json_t *list, json_t *ids, Arena *arena, Error *error);

/* Checks one merge, "left right" or a list of the two, against the vocabulary. */
bool merges_check(const json_t *merge, json_t *ids, Error *error);

/* Merges the int32_t ids from the index `first` on, in place. */
void merges_apply(const Merges *merges, Bytes *ids, size_t first);

#endif
