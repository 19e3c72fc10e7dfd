/* Finds added and special tokens in a text, which the other steps must not split. */
#ifndef PACKTRAIN_TEXT_ADDED_TOKENS_H
#define PACKTRAIN_TEXT_ADDED_TOKENS_H

#include "text/pipeline/scheme.h"
#include "text/pipeline/vocabulary.h"

typedef struct {
    Vocabulary patterns; /* the values index `tokens` */
    struct AddedToken *tokens;
    size_t count;
} AddedTokens;

/* Takes from a description's checked list either the tokens that are found in normalized text or
 * those found in the text as written. With `split_special`, special tokens are ordinary text. */
bool added_tokens_load(AddedTokens *added, json_t *list, bool normalized, bool split_special,
                       const Steps *steps, Arena *arena, Error *error);

/* Start with only `text` set. */
typedef struct {
    Text text;
    size_t searched;
    size_t consumed;
} AddedSearch;

/* Gives the plain text up to the next token, and that token's id. After the last token it gives
 * the rest of the text and -1. */
int32_t added_tokens_next(const AddedTokens *added, AddedSearch *search, Text *plain);

#endif
