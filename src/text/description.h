/* Helpers for reading a description: a JSON document in the format of tokenizer.json. */
#ifndef PACKTRAIN_TEXT_DESCRIPTION_H
#define PACKTRAIN_TEXT_DESCRIPTION_H

#include <jansson.h>

#include "base/error.h"
#include "text/unicode.h"

enum { TOKEN_ID_LIMIT = 1 << 24 };

#define ADVICE_DAMAGED "; download or save the tokenizer again"
#define FAIL_DAMAGED(error, message) FAIL_INPUT(error, message ADVICE_DAMAGED)

/* Neither absent nor null. */
bool description_is_set(const json_t *value);

bool description_is_id(const json_t *value);

/* A string's bytes; empty for any other value. */
Text description_text(const json_t *value);

bool description_has_type(const json_t *step, const char *type);

/* Fails, naming the step's type and the supported ones. */
bool description_refuse(const json_t *step, const char *role, const char *supported, Error *error);

/* Checks an object from tokens to ids, and gives one more than its largest id. */
bool description_check_ids(json_t *ids, int32_t *size, Error *error);

#endif
