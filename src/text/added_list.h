/* Gathers added and special tokens from all the files, and numbers them as Transformers does. */
#ifndef PACKTRAIN_TEXT_ADDED_LIST_H
#define PACKTRAIN_TEXT_ADDED_LIST_H

#include "text/settings.h"

/* Returns the new "added_tokens" of a description, with every flag and id. `ids` is the model's
 * checked vocabulary and `size` one more than its largest id. With `stored_first`, the tokens of
 * tokenizer.json are there before the settings apply. */
json_t *added_list_create(const TokenizerSettings *settings, json_t *ids, int32_t size,
                          bool stored_first, Error *error);

/* The id of a token that is in such a list, or -1. */
int32_t added_list_id(json_t *list, const json_t *content);

#endif
