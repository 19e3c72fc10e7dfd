/* JSON files, on top of jansson. */
#ifndef PACKTRAIN_BASE_JSON_H
#define PACKTRAIN_BASE_JSON_H

#include <jansson.h>

#include "base/bytes.h"
#include "base/error.h"

/* Reads a file that holds one object; a byte-order mark is allowed. Returns a new reference. */
json_t *json_read_object(const char *path, Error *error);
json_t *json_read_array(const char *path, Error *error);

/* Writes atomically. `flags` are jansson's, such as JSON_INDENT(2). */
bool json_write(const char *path, const json_t *value, size_t flags, Error *error);

/* Writes a line of JSON Lines. */
bool json_write_line(FILE *stream, const json_t *value, Error *error);

/* Copies each of `values` into `object` as "`prefix`_key", or as "key" for a NULL prefix. */
bool json_update_prefixed(json_t *object, const char *prefix, json_t *values);

/* NULL unless that item is a string. */
static inline const char *json_string_at(const json_t *array, size_t index) {
    return json_string_value(json_array_get(array, index));
}

/* Passes on what one of jansson's constructors gave, and takes NULL for a lack of memory. */
json_t *json_checked(json_t *value, Error *error);

/* Frees the text, and returns it as a new string if `ok`. Otherwise NULL. */
json_t *json_take_text(Bytes *text, bool ok, Error *error);

/* A new string of at most `limit` bytes and an ellipsis, which ends between two characters. */
json_t *json_excerpt(const char *text, size_t limit);

/* Reals print with 15 digits, so that 0.1 stays 0.1. */
#define JSON_SHORT_REALS JSON_REAL_PRECISION(15)

/* JSON has no NaN or infinity; those become null. */
json_t *json_real_or_null(double value);

#endif
