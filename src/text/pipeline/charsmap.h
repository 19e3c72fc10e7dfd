/* SentencePiece's stored normalization table, applied as the tokenizers package applies it or, with
 * our own setting "longest_match", as SentencePiece does. */
#ifndef PACKTRAIN_TEXT_CHARSMAP_H
#define PACKTRAIN_TEXT_CHARSMAP_H

#include <jansson.h>

#include "base/arena.h"
#include "text/pipeline/piece.h"

typedef struct {
    const uint32_t *units;    /* a double-array trie over bytes; NULL for an empty table */
    const char *replacements; /* each is ended by a NUL */
    size_t growth;            /* the most bytes that one byte can become; at least 1 */
    bool takes_longest;
} Charsmap;

/* From a "Precompiled" normalizer. Checks the whole table, so that no lookup can leave it. */
bool charsmap_load(Charsmap *map, const json_t *step, Arena *arena, Error *error);

/* A new "Precompiled" normalizer for a table's bytes; NULL without memory. */
json_t *charsmap_describe(Text table);

void charsmap_apply(const Charsmap *map, Rewrite *rewrite);

#endif
