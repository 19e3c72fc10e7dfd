/* The normalizers of a tokenizer that comes from SentencePiece. Each is optional, and their order
 * is fixed: the stored table, stripping, and the replacement of runs of spaces. */
#ifndef PACKTRAIN_TEXT_PIECE_NORMALIZER_H
#define PACKTRAIN_TEXT_PIECE_NORMALIZER_H

#include "text/pipeline/charsmap.h"

typedef struct {
    Charsmap map;
    bool strip_left;
    bool strip_right;
    Text run;    /* what two or more spaces become; `data` is NULL if they stay */
    size_t room; /* bytes that it may use for each byte of text */
} PieceNormalizer;

/* From the "normalizer" of a tokenizer.json, which may be absent or null. */
bool piece_normalizer_load(PieceNormalizer *normalizer, json_t *description, Arena *arena,
                           Error *error);

/* Returns the size written to `out`. */
size_t piece_normalizer_apply(const PieceNormalizer *normalizer, Text text, char *out);

#endif
