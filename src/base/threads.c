#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/sizes.h"

enum { MOST_THREADS = 64 };

size_t threads_cores(void) {
    cpu_set_t allowed;
    long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return count < 1 ? 1 : (size_t)count;
}

typedef struct {
    void (*work)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
} Loop;

static void *run_loop(void *shared) {
    Loop *loop = shared;
    for (size_t index = loop->next++; index < loop->count; index = loop->next++) {
        loop->work(loop->context, index);
    }
    return NULL;
}

void threads_for_each(size_t count, void (*work)(void *context, size_t index), void *context) {
    Loop loop = {work, context, count, 0};
    pthread_t others[MOST_THREADS];
    size_t wanted = smaller(smaller(threads_cores(), count), MOST_THREADS);
    size_t running = 0;
    while (running + 1 < wanted && pthread_create(&others[running], NULL, run_loop, &loop) == 0) {
        running++;
    }
    run_loop(&loop);
    while (running > 0) {
        pthread_join(others[--running], NULL);
    }
}
