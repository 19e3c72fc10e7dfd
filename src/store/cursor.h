/* Reading untrusted bytes in order. A read past the end yields nothing and is remembered. */
#ifndef PACKTRAIN_STORE_CURSOR_H
#define PACKTRAIN_STORE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *at;
    size_t left;
    bool ran_out;
} Cursor;

/* The next `size` bytes; empty if there are fewer. */
Cursor cursor_take(Cursor *cursor, uint64_t size);

/* An unsigned little-endian number of at most 8 bytes; 0 if there are fewer. */
uint64_t cursor_number(Cursor *cursor, size_t size);

/* The bytes up to the next line feed, which is passed too. */
Cursor cursor_line(Cursor *cursor);

bool cursor_starts_with(Cursor cursor, const char *prefix);

#endif
