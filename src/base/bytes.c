#include "base/bytes.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Makes room for `extra` more bytes and the NUL. */
static bool reserve(Bytes *bytes, size_t extra) {
    if (bytes->failed) {
        return false;
    }
    if (extra < bytes->capacity - bytes->size) {
        return true;
    }
    size_t capacity = 2 * bytes->capacity + extra + 64;
    char *data = extra < SIZE_MAX / 4 ? realloc(bytes->data, capacity) : NULL;
    if (!data) {
        bytes->failed = true;
        return false;
    }
    bytes->data = data;
    bytes->capacity = capacity;
    return true;
}

void bytes_append(Bytes *bytes, const void *data, size_t size) {
    if (!reserve(bytes, size)) {
        return;
    }
    if (size) {
        memcpy(bytes->data + bytes->size, data, size);
    }
    bytes->size += size;
    bytes->data[bytes->size] = '\0';
}

void bytes_printf(Bytes *bytes, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0 || !reserve(bytes, (size_t)length)) {
        bytes->failed = true;
        return;
    }
    va_start(arguments, format);
    vsnprintf(bytes->data + bytes->size, (size_t)length + 1, format, arguments);
    va_end(arguments);
    bytes->size += (size_t)length;
}

void bytes_truncate(Bytes *bytes, size_t size) {
    if (size < bytes->size) {
        bytes->size = size;
        bytes->data[size] = '\0';
    }
}

const char *bytes_text(const Bytes *bytes) {
    return bytes->data ? bytes->data : "";
}

void bytes_free(Bytes *bytes) {
    free(bytes->data);
    *bytes = (Bytes){0};
}
