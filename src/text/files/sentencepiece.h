/* Reads a SentencePiece model file, which is a Protocol Buffers message. */
#ifndef PACKTRAIN_TEXT_SENTENCEPIECE_H
#define PACKTRAIN_TEXT_SENTENCEPIECE_H

#include <jansson.h>

#include "base/error.h"
#include "text/common/unicode.h"

typedef struct {
    json_t *pieces;     /* rows of piece and score, in the order of SentencePiece's ids */
    json_t *ordinary;   /* those rows that a text can be split into */
    json_t *controls;   /* the pieces that are special tokens */
    json_t *normalizer; /* as in a description; JSON's null for an empty table */
    bool is_plain;      /* it has no user-defined pieces, and treats spaces in the default way */
} SentencePiece;

/* Takes only a Unigram model. Pieces for byte fallback are refused, or become ordinary ones.
 * Free it after a failure too. */
bool sentencepiece_read(SentencePiece *model, Text file, bool allows_bytes, Error *error);
void sentencepiece_free(SentencePiece *model);

#endif
