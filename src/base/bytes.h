/* A growing run of bytes, for building text and arrays. A zeroed Bytes is empty.
 * It remembers a failed allocation and ignores later appends, so check `failed` once at the end. */
#ifndef PACKTRAIN_BASE_BYTES_H
#define PACKTRAIN_BASE_BYTES_H

#include <stddef.h>

#include "base/error.h"

typedef struct {
    char *data; /* NULL until the first append, then followed by a NUL; aligned for any type */
    size_t size;
    size_t capacity;
    bool failed;
} Bytes;

void bytes_append(Bytes *bytes, const void *data, size_t size);
void bytes_printf(Bytes *bytes, const char *format, ...) PRINTF_LIKE(2);

/* Keeps the first `size` bytes and the memory. */
void bytes_truncate(Bytes *bytes, size_t size);

/* The content as a string; never NULL. */
const char *bytes_text(const Bytes *bytes);

void bytes_free(Bytes *bytes);

/* Bytes as an array of one type. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): a type name cannot stand in parentheses
#define BYTES_PUSH(bytes, type, value) bytes_append(bytes, (type[]){value}, sizeof(type))
#define BYTES_ITEMS(bytes, type) ((type *)(void *)(bytes)->data)
#define BYTES_COUNT(bytes, type) ((bytes)->size / sizeof(type))

#endif
