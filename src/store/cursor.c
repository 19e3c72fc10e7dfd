#include "store/cursor.h"

#include <string.h>

Cursor cursor_take(Cursor *cursor, uint64_t size) {
    if (size > cursor->left) {
        *cursor = (Cursor){.at = "", .ran_out = true};
        return *cursor;
    }
    Cursor part = {.at = cursor->at, .left = size};
    cursor->at += size;
    cursor->left -= size;
    return part;
}

uint64_t cursor_number(Cursor *cursor, size_t size) {
    Cursor part = cursor_take(cursor, size);
    uint64_t number = 0;
    memcpy(&number, part.at, part.left);
    return number;
}

Cursor cursor_line(Cursor *cursor) {
    const char *end = memchr(cursor->at, '\n', cursor->left);
    Cursor line = cursor_take(cursor, end ? (uint64_t)(end - cursor->at) : UINT64_MAX);
    cursor_take(cursor, 1);
    return line;
}

bool cursor_starts_with(Cursor cursor, const char *prefix) {
    return cursor.left >= strlen(prefix) && memcmp(cursor.at, prefix, strlen(prefix)) == 0;
}
