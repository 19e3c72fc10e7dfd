/* tokenizer_config.json and special_tokens_map.json, merged as Transformers merges them. */
#ifndef PACKTRAIN_TEXT_SETTINGS_H
#define PACKTRAIN_TEXT_SETTINGS_H

#include <stdint.h>

#include "text/common/tokens.h"
#include "text/files/folder.h"

/* A token is a string, or an object with "content" and the flags of an added token. */
typedef struct {
    const TokenizerFolder *folder;
    json_t *values;
    json_t *named; /* from names such as "cls_token" to tokens, in the order they are added */
    json_t *extra; /* the array of special tokens that have no name */
    /* Without "added_tokens_decoder", the older files apply and tokenizer.json lists the tokens. */
    bool legacy;
} TokenizerSettings;

/* Free the settings after a failure too. */
bool settings_read(TokenizerSettings *settings, const TokenizerFolder *folder, Error *error);
void settings_free(TokenizerSettings *settings);

/* Leaves `*flag` as it is when the setting is absent or null. */
bool settings_flag(const TokenizerSettings *settings, const char *key, bool *flag, Error *error);

/* Names a token unless the files do, or set the name to null. */
bool settings_default_token(TokenizerSettings *settings, const char *name, const char *content,
                            Error *error);

/* The content of a token of either form, as a borrowed string; NULL for any other value. */
json_t *settings_token_content(json_t *token);

/* A new array of the tokens that the files give a standard name or list as "extra_special_tokens";
 * NULL without memory. */
json_t *settings_declared_tokens(const TokenizerSettings *settings);

/* The content of the token with this name, as a borrowed string; NULL when there is none. */
json_t *settings_named(const TokenizerSettings *settings, const char *name);

/* Whether "model_input_names" lists token_type_ids; `by_default` without that setting. */
bool settings_gives_types(const TokenizerSettings *settings, bool by_default);

/* 0 when there is no usable limit. */
bool settings_max_length(const TokenizerSettings *settings, int32_t *length, Error *error);

/* Puts the path of the file that holds `key` in front of the message, and yields false. */
bool settings_blame(const TokenizerSettings *settings, const char *key, Error *error);

/* A new tokenizer_config.json that needs no other file than the description; NULL without memory.
 * `added_tokens` is the description's list. */
json_t *settings_for_saving(const TokenizerSettings *settings, const char *class_name,
                            int32_t max_length, json_t *added_tokens);

bool settings_truncation(const TokenizerSettings *settings, Truncation *truncation, Error *error);

/* Changes what settings_for_saving gave. False when memory runs out. */
bool settings_save_truncation(json_t *saved, Truncation truncation);

#endif
