#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef __has_feature
#define __has_feature(name) 0
#endif

/* AddressSanitizer sees an overrun only if each allocation is a block of its own. */
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
enum { BLOCK_BYTES = 0 };
#else
enum { BLOCK_BYTES = 64 * 1024 };
#endif

typedef struct ArenaBlock {
    struct ArenaBlock *previous;
    size_t used;
    size_t capacity;
    alignas(max_align_t) char bytes[];
} ArenaBlock;

static void *take(Arena *arena, size_t size, size_t alignment) {
    ArenaBlock *block = arena->newest;
    size_t start = block ? (block->used + alignment - 1) / alignment * alignment : 0;
    if (!block || start + size > block->capacity) {
        size_t capacity = size > BLOCK_BYTES ? size : BLOCK_BYTES;
        block = calloc(1, sizeof *block + capacity);
        if (!block) {
            return NULL;
        }
        block->previous = arena->newest;
        block->capacity = capacity;
        arena->newest = block;
        start = 0;
    }
    block->used = start + size;
    return block->bytes + start;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    if (size && count > SIZE_MAX / 2 / size) {
        return NULL;
    }
    return take(arena, count * size, alignof(max_align_t));
}

char *arena_copy(Arena *arena, const char *bytes, size_t size) {
    char *copy = size < SIZE_MAX / 2 ? take(arena, size + 1, 1) : NULL;
    if (copy && size) {
        memcpy(copy, bytes, size);
    }
    return copy;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : take(arena, (size_t)length + 1, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

void arena_free(Arena *arena) {
    while (arena->newest) {
        ArenaBlock *block = arena->newest;
        arena->newest = block->previous;
        free(block);
    }
}
