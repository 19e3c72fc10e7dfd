/* Finds added and special tokens in a text, which the other steps must not split. */
#ifndef PACKTRAIN_TEXT_ADDED_TOKENS_H
#define PACKTRAIN_TEXT_ADDED_TOKENS_H

#include "base/bytes.h"
#include "base/error.h"
#include "text/common/tokenizer_json.h"
#include "text/common/tokens.h"
#include "text/pipeline/vocabulary.h"

typedef struct {
    Vocabulary patterns; /* the values index `tokens` */
    struct AddedToken *tokens;
    size_t count;
} AddedTokens;

bool added_tokens_create(AddedTokens *added, size_t capacity, Arena *arena, Error *error);

/* `token` is an item of a checked "added_tokens", and `pattern` its text to look for, which is
 * borrowed. With `split_special`, a special token is ordinary text. */
bool added_tokens_add(AddedTokens *added, const json_t *token, Text pattern, bool split_special,
                      Error *error);

/* Start with only `text` set. */
typedef struct {
    Text text;
    TextSpan plain; /* the text before the token that was found */
    TextSpan token; /* with the white space that it takes */
    size_t searched;
} AddedSearch;

/* The id of the next token. After the last it is -1, and `plain` is the rest of the text. */
int32_t added_tokens_next(const AddedTokens *added, AddedSearch *search);

#endif
