/* The steps that turn tokens back into text. Each makes a new list of tokens from the last. */
#ifndef PACKTRAIN_TEXT_DECODERS_H
#define PACKTRAIN_TEXT_DECODERS_H

#include "text/pipeline/steps.h"

/* Starts zeroed. */
typedef struct {
    Bytes text; /* the tokens, end to end */
    Bytes ends; /* size_t */
} TokenList;

void token_list_add(TokenList *list, Text token);

typedef struct {
    struct Decoder *steps;
    size_t count;
    const char *refusal; /* why the steps cannot be used, or NULL */
} Decoders;

/* From the "decoder" of a tokenizer.json. A step that is not supported fails only when it is
 * used, as most tasks decode nothing. */
bool decoders_load(Decoders *decoders, json_t *steps, StepMemory *memory, Error *error);

/* Appends to `text`, and frees the tokens. `tidy` is as for tokenizer_decode. */
bool decoders_apply(const Decoders *decoders, TokenList tokens, bool tidy, Bytes *text,
                    Error *error);

#endif
