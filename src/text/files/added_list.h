/* Gathers added and special tokens from all the files, and numbers them as Transformers does. */
#ifndef PACKTRAIN_TEXT_ADDED_LIST_H
#define PACKTRAIN_TEXT_ADDED_LIST_H

#include "text/files/settings.h"

typedef enum {
    ADDED_BY_SETTINGS,  /* tokenizer.json's tokens count only without "added_tokens_decoder" */
    ADDED_STORED_FIRST, /* they are there before the settings apply */
    ADDED_STORED_ALONE, /* there are no others */
} AddedSources;

/* Returns the new "added_tokens" of a description, with every flag and id. `ids` is the model's
 * checked vocabulary and `size` one more than its largest id. */
json_t *added_list_create(const TokenizerSettings *settings, json_t *ids, int32_t size,
                          AddedSources sources, Error *error);

/* The id of a token that is in such a list, or -1. */
int32_t added_list_id(json_t *list, const json_t *content);

#endif
