/* Programs that stay on the devices from one engine to the next, found by their text. */
#ifndef PACKTRAIN_PROGRAM_POOL_H
#define PACKTRAIN_PROGRAM_POOL_H

#include "base/hash.h"
#include "device/program.h"

/* A zeroed ProgramPool is empty. It owns its programs, which are all for the same devices. */
typedef struct {
    Bytes entries; /* the least recently used first */
} ProgramPool;

/* NULL if it has none of this text. */
Program *program_pool_find(ProgramPool *pool, const ProgramSource *source);

/* Takes over the program, and gives it back; or frees it and gives NULL. */
Program *program_pool_add(ProgramPool *pool, const ProgramSource *source, Program *program,
                          Error *error);

/* Frees all but so many of the most recently used. No engine may have one of them. */
void program_pool_trim(ProgramPool *pool, size_t most);

#endif
