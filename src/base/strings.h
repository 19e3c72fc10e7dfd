/* Small helpers for NUL-terminated strings. */
#ifndef PACKTRAIN_BASE_STRINGS_H
#define PACKTRAIN_BASE_STRINGS_H

#include <stdbool.h>
#include <stddef.h>

bool string_equal(const char *a, const char *b);
bool string_starts_with(const char *text, const char *prefix);
bool string_ends_with(const char *text, const char *suffix);

/* The part of `text` between the ASCII white space at its ends. */
const char *string_trim(const char *text, size_t *size);

/* Copies as much of `text` as fits, with control characters and stray non-UTF-8 bytes as \xNN,
 * so that users' text cannot steer a terminal. */
void string_printable(char *out, size_t capacity, const char *text);

/* An environment variable's value, or NULL when it is unset or empty. */
const char *string_from_environment(const char *name);

#endif
