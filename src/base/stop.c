#include "base/stop.h"

static _Thread_local const Stop *watched;

void stop_watch(const Stop *stop) {
    watched = stop;
}

bool stop_is_due(void) {
    return watched && watched->is_requested;
}

bool stop_check(Error *error) {
    if (stop_is_due()) {
        error_set(error, ERROR_STOPPED, "stopped on request");
        return false;
    }
    return true;
}
