/* Many small allocations with one owner and one end. A zeroed Arena is empty. */
#ifndef PACKTRAIN_BASE_ARENA_H
#define PACKTRAIN_BASE_ARENA_H

#include <stddef.h>

#include "base/error.h"

typedef struct {
    struct ArenaBlock *newest;
} Arena;

/* Each returns NULL when memory runs out. Memory is zeroed and aligned for any type. */
void *arena_alloc(Arena *arena, size_t count, size_t size);
char *arena_copy(Arena *arena, const char *bytes, size_t size); /* adds a NUL */
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);

void arena_free(Arena *arena);

#endif
