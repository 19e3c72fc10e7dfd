/* JSON values one at a time from a stream of text, with errors that name the file's true line. */
#ifndef PACKTRAIN_DATA_READ_JSON_VALUE_H
#define PACKTRAIN_DATA_READ_JSON_VALUE_H

#include <jansson.h>

#include "data/read/lines.h"

/* Passes over white space and shows the next character, which is NUL at the end of the file. */
char json_peek_character(Lines *lines);

typedef struct {
    json_t *value; /* a new reference; NULL if its text is over RECORD_LIMIT_BYTES */
    size_t size;   /* of its text */
} PeekedValue;

/* Parses the value at the start of the unread text, and leaves it unread. */
bool json_peek_value(Lines *lines, PeekedValue *peeked, Error *error);

/* Returns the next value as a new reference, and refuses one over the limit. */
json_t *json_take_value(Lines *lines, Error *error);

bool json_fail_oversized(const Lines *lines, size_t line, Error *error);

#endif
