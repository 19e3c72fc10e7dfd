/* A request to stop, which may come from another thread or from a signal handler. */
#ifndef PACKTRAIN_BASE_STOP_H
#define PACKTRAIN_BASE_STOP_H

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    atomic_bool is_requested;
    atomic_bool is_heeded; /* there is work to save, and the run looks out for the request */
} Stop;

#endif
