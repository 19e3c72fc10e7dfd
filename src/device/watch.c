#include "device/watch.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"

/* After a failure the other devices get this long to end, so that their memory can be freed. */
enum { GRACE_SECONDS = 1 };

struct Watch {
    const PJRT_Api *api;
    pthread_mutex_t lock; /* also of its waits: the plugin calls back from its own threads */
    pthread_cond_t changed;
    int unfinished;      /* events */
    int running;         /* the events of launches among them */
    double busy_seconds; /* less the clock, while any is running */
    int launches;
    Error failure;
    struct timespec deadline; /* set with the failure */
};

struct Wait {
    Watch *watch;
    bool is_launch;
    bool abandoned; /* then its last event frees it */
    int unfinished;
    Error failure;
    int event_count;
    PJRT_Event *events[MAX_HOST_DEVICES];
};

Watch *watch_new(const PJRT_Api *api, Error *error) {
    Watch *watch = calloc(1, sizeof *watch);
    if (!watch) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    watch->api = api;
    pthread_mutex_init(&watch->lock, NULL);
    pthread_cond_init(&watch->changed, NULL);
    return watch;
}

void watch_free(Watch *watch) {
    if (watch && !watch_is_stuck(watch)) {
        pthread_cond_destroy(&watch->changed);
        pthread_mutex_destroy(&watch->lock);
        free(watch);
    }
}

static bool report(const Error *failure, Error *error) {
    if (failure->kind != ERROR_NONE && error) {
        *error = *failure;
    }
    return failure->kind == ERROR_NONE;
}

/* With the lock held. */
static void await_zero(Watch *watch, const int *unfinished) {
    while (*unfinished > 0 && watch->failure.kind == ERROR_NONE) {
        pthread_cond_wait(&watch->changed, &watch->lock);
    }
    while (watch->failure.kind != ERROR_NONE && watch->unfinished > 0 &&
           pthread_cond_timedwait(&watch->changed, &watch->lock, &watch->deadline) == 0) {
    }
}

bool watch_check(Watch *watch, Error *error) {
    pthread_mutex_lock(&watch->lock);
    bool ok = report(&watch->failure, error);
    pthread_mutex_unlock(&watch->lock);
    return ok;
}

bool watch_drain(Watch *watch, Error *error) {
    pthread_mutex_lock(&watch->lock);
    await_zero(watch, &watch->unfinished);
    bool ok = report(&watch->failure, error);
    pthread_mutex_unlock(&watch->lock);
    return ok;
}

bool watch_is_idle(Watch *watch) {
    pthread_mutex_lock(&watch->lock);
    bool is_idle = watch->unfinished == 0;
    pthread_mutex_unlock(&watch->lock);
    return is_idle;
}

double watch_busy_seconds(Watch *watch) {
    pthread_mutex_lock(&watch->lock);
    double seconds = watch->busy_seconds + (watch->running > 0 ? clock_seconds() : 0);
    pthread_mutex_unlock(&watch->lock);
    return seconds;
}

bool watch_is_stuck(Watch *watch) {
    pthread_mutex_lock(&watch->lock);
    await_zero(watch, &(int){0});
    bool is_stuck = watch->failure.kind != ERROR_NONE && watch->unfinished > 0;
    pthread_mutex_unlock(&watch->lock);
    return is_stuck;
}

int watch_next_launch(Watch *watch) {
    watch->launches = watch->launches % INT_MAX + 1;
    return watch->launches;
}

Wait *wait_new(Watch *watch, bool is_launch, Error *error) {
    Wait *wait = calloc(1, sizeof *wait);
    if (!wait) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    wait->watch = watch;
    wait->is_launch = is_launch;
    return wait;
}

static void count_finished(Wait *wait, const Error *outcome) {
    Watch *watch = wait->watch;
    pthread_mutex_lock(&watch->lock);
    if (outcome->kind != ERROR_NONE && wait->failure.kind == ERROR_NONE) {
        wait->failure = *outcome;
        if (wait->is_launch && watch->failure.kind == ERROR_NONE) {
            watch->failure = *outcome;
            clock_gettime(CLOCK_REALTIME, &watch->deadline);
            watch->deadline.tv_sec += GRACE_SECONDS;
        }
    }
    watch->unfinished--;
    if (wait->is_launch && --watch->running == 0) {
        watch->busy_seconds += clock_seconds();
    }
    if (--wait->unfinished == 0 && wait->abandoned) {
        free(wait);
    }
    pthread_cond_broadcast(&watch->changed);
    pthread_mutex_unlock(&watch->lock);
}

static void on_ready(PJRT_Error *failure, void *context) {
    Wait *wait = context;
    Error outcome = {0};
    pjrt_succeeded(wait->watch->api, failure, &outcome);
    count_finished(wait, &outcome);
}

void wait_add(Wait *wait, PJRT_Event *event) {
    if (!event) {
        return;
    }
    Watch *watch = wait->watch;
    pthread_mutex_lock(&watch->lock);
    wait->events[wait->event_count++] = event;
    wait->unfinished++;
    watch->unfinished++;
    if (wait->is_launch && watch->running++ == 0) {
        watch->busy_seconds -= clock_seconds();
    }
    pthread_mutex_unlock(&watch->lock);

    Error refusal;
    PJRT_ARGS(Event_OnReady, call, .event = event, .callback = on_ready, .user_arg = wait);
    if (!PJRT_CALL(watch->api, Event_OnReady, call, &refusal)) {
        count_finished(wait, &refusal);
    }
}

bool wait_finish(Wait *wait, Error *error) {
    if (!wait) {
        return true;
    }
    Watch *watch = wait->watch;
    pthread_mutex_lock(&watch->lock);
    await_zero(watch, &wait->unfinished);
    bool abandoned = wait->abandoned = wait->unfinished > 0;
    bool ok = !abandoned && wait->failure.kind == ERROR_NONE;
    if (!ok) { /* later failures are only echoes of the first */
        report(watch->failure.kind != ERROR_NONE ? &watch->failure : &wait->failure, error);
    }
    pthread_mutex_unlock(&watch->lock);
    if (!abandoned) {
        for (int i = 0; i < wait->event_count; i++) {
            pjrt_forget(watch->api, wait->events[i]);
        }
        free(wait);
    }
    return ok;
}
