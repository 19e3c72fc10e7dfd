/* Work on the host's cores. */
#ifndef PACKTRAIN_BASE_THREADS_H
#define PACKTRAIN_BASE_THREADS_H

#include <stddef.h>

/* Those that this process may run on; at least 1. */
size_t threads_cores(void);

/* Calls `work` for each index below `count`, in any order and on several threads, and waits. */
void threads_for_each(size_t count, void (*work)(void *context, size_t index), void *context);

#endif
