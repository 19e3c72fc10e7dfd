/* Checks for names that come from users and servers and end up in paths and addresses. */
#ifndef PACKTRAIN_STORE_HUB_NAMES_H
#define PACKTRAIN_STORE_HUB_NAMES_H

#include <stdbool.h>
#include <stddef.h>

enum { COMMIT_DIGITS = 40 };

/* "model" or "owner/model", by the hub's rules. */
bool hub_is_model_name(const char *text);

/* A relative path in which no part is empty, "." or "..". */
bool hub_is_inner_path(const char *text);

/* Letters, digits and "-._", starting and ending with neither '-' nor '.'. */
bool hub_is_word(const char *text, size_t length);

/* Exactly `digits` lower-case hex digits. `text` may be NULL. */
bool hub_is_hex(const char *text, size_t digits);

#endif
