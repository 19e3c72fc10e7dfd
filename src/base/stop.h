/* A request to stop, which may come from another thread or from a signal handler. */
#ifndef PACKTRAIN_BASE_STOP_H
#define PACKTRAIN_BASE_STOP_H

#include <stdatomic.h>
#include <stdbool.h>

#include "base/error.h"

typedef struct {
    atomic_bool is_requested;
    atomic_bool is_heeded; /* there is work to save, and the run looks out for the request */
    bool ends_training;    /* a callback wants no more updates, but all that follows them */
} Stop;

/* Makes it the one that this thread's downloads, compiles and other long waits look at, so that it
 * need not be handed down to each. NULL is none. */
void stop_watch(const Stop *stop);

bool stop_is_due(void);

/* Fails with ERROR_STOPPED if the stop is due. */
bool stop_check(Error *error);

/* Returns `ok`. A download that was cut short looks like one that failed, so a stop that is due
 * replaces the error. For steps that have no work to lose. */
static inline bool stop_explain(bool ok, Error *error) {
    if (!ok) {
        (void)stop_check(error);
    }
    return ok;
}

#endif
