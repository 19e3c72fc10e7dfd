/* Amounts of memory: this machine's, and as people read them. */
#ifndef PACKTRAIN_BASE_MEMORY_H
#define PACKTRAIN_BASE_MEMORY_H

#include <stdint.h>

/* What this process could use if it ran alone: the RAM, or its container's share of it. */
int64_t memory_of_machine(void);

/* What of that is free now, or could be freed. */
int64_t memory_available(void);

/* The most that this process has had resident. */
int64_t memory_peak(void);

typedef struct {
    char text[24];
} MemoryText;

MemoryText memory_text(int64_t bytes); /* "7.48 GiB" */

#endif
