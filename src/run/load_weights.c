#include "run/load_weights.h"

#include <pthread.h>

#include "base/plain_locale.h"
#include "base/stop.h"
#include "program/snapshot.h"

typedef struct {
    Engine *engine;
    const Pretrained *pretrained;
    const char *saved_file;
    Error *error;
    bool ok;
} Loading;

static void load(Loading *loading) {
    const char *saved = loading->saved_file;
    bool needs_start = !saved || loading->engine->spec.model->adapter;
    loading->ok =
        engine_load_weights(loading->engine, needs_start ? loading->pretrained : NULL,
                            loading->error) &&
        (!saved || snapshot_restore(loading->engine, SNAPSHOT_WEIGHTS, saved, loading->error));
}

/* The weights get the new thread since they send no events, which belong on the caller's. */
static void *load_in_background(void *loading) {
    plain_locale_use();
    load(loading);
    return NULL;
}

bool load_weights(Engine *engine, const Plan *plan, const Pretrained *pretrained,
                  const char *saved_file, Error *error) {
    engine->spec = plan->spec;
    Loading loading = {engine, pretrained, saved_file, error, false};
    pthread_t thread;
    if (pthread_create(&thread, NULL, load_in_background, &loading) != 0) {
        load(&loading);
        return loading.ok;
    }
    /* Only the first, as the plan may still change for the sake of its memory. */
    ProgramKind first = plan_next_program(plan, 0);
    if (first < PROGRAM_COUNT && !stop_is_due()) {
        engine_load_cached(engine, first);
    }
    pthread_join(thread, NULL);
    return loading.ok;
}
