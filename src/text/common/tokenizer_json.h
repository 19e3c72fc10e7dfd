/* Helpers for reading a description: a JSON document in the format of tokenizer.json. */
#ifndef PACKTRAIN_TEXT_COMMON_TOKENIZER_JSON_H
#define PACKTRAIN_TEXT_COMMON_TOKENIZER_JSON_H

#include <jansson.h>

#include "base/bytes.h"
#include "base/error.h"
#include "text/common/sized_keys.h"
#include "text/common/unicode.h"

enum { TOKEN_ID_LIMIT = 1 << 24 };

/* What SentencePiece writes for a space. */
#define SPACE_MARK "\u2581"

#define ADVICE_DAMAGED "; download or save the tokenizer again"
#define FAIL_DAMAGED(error, message) FAIL_INPUT(error, message ADVICE_DAMAGED)

/* Neither absent nor null. */
bool tokenizer_json_is_set(const json_t *value);

bool tokenizer_json_is_id(const json_t *value);

/* A string's bytes; empty for any other value. */
Text tokenizer_json_text(const json_t *value);

bool tokenizer_json_has_type(const json_t *step, const char *type);

/* Yields false, for a step whose type is not known. */
bool tokenizer_json_refuse(const json_t *step, const char *role, Error *error);

/* Checks an object from tokens to ids, and gives one more than its largest id. */
bool tokenizer_json_check_ids(json_t *ids, int32_t *size, Error *error);

/* Fails unless a model's setting is absent, null, false, zero or empty. */
bool tokenizer_json_check_off(const json_t *model, const char *key, Error *error);

/* The model's vocabulary: such an object or, for Unigram, rows of piece and score. */
json_t *tokenizer_json_vocabulary(const json_t *description);

/* As tokenizer_json_check_ids, for a vocabulary of either form. */
bool tokenizer_json_check_vocabulary(json_t *vocabulary, int32_t *size, Error *error);

/* The same, and returns a new reference to it as an object from tokens to ids. */
json_t *tokenizer_json_ids(json_t *vocabulary, int32_t *size, Error *error);

/* The id of one token in a checked vocabulary of either form, or -1. */
int32_t tokenizer_json_find_id(const json_t *vocabulary, const json_t *token);

/* The first step of a type, or NULL. `steps` is one step, or a "Sequence" with its list under
 * `list_key`. */
json_t *tokenizer_json_find_step(json_t *steps, const char *list_key, const char *type);

/* Turns checked merges that are pairs into the strings "left right", where that is possible. The
 * tokenizers package reads pairs only from version 0.20 on. False without memory. */
bool tokenizer_json_join_merges(json_t *description);

/* Prints as "%e" does, with as few digits from 15 on as stand for `value`; returns how many. */
enum { REAL_TEXT_SIZE = 32 };
int tokenizer_json_print_real(double value, char text[REAL_TEXT_SIZE]);

/* Appends JSON, with real numbers as the tokenizers package writes them. */
void tokenizer_json_write(Bytes *text, json_t *value);

#endif
