/* Ids back to text, for the tokenizers that come from SentencePiece. */
#ifndef PACKTRAIN_TEXT_DECODER_H
#define PACKTRAIN_TEXT_DECODER_H

#include "text/pipeline/scheme.h"

typedef struct {
    Text *tokens; /* for each id, with `data` NULL if it is special; NULL for other decoders */
    int32_t size;
    bool marks_start; /* encoding put a space mark before the text */
} Decoder;

/* From a checked description with `size` ids. A decoder that is not supported fails only when it
 * is used, as most tasks need none. */
bool decoder_load(Decoder *decoder, json_t *description, int32_t size, const Steps *steps,
                  Arena *arena, Error *error);

/* As tokenizer_decode. */
bool decoder_apply(const Decoder *decoder, const int32_t *ids, size_t count, bool tidy, Bytes *text,
                   Error *error);

#endif
