/* Jobs on the tiny DistilBERT, and a callback that records and acts. */
#ifndef PACKTRAIN_TESTS_API_JOBS_H
#define PACKTRAIN_TESTS_API_JOBS_H

#include <jansson.h>

#include "packtrain.h"
#include "support/support.h"

void set(packtrain_job *job, const char *name, const char *value);

/* Evaluates into a scratch folder of that name. */
packtrain_job *evaluation_job(const char *folder);

/* Also trains for 8 updates, and evaluates after every second one. */
packtrain_job *training_job(const char *folder);

#define assert_status(job, call, expected) check_status(job, call, expected, __FILE__, __LINE__)
void check_status(packtrain_job *job, packtrain_status status, packtrain_status expected,
                  const char *file, int line);

/* A scratch file's content, which lasts until the test program ends; "" if there is none. */
const char *content_of(const char *name);

bool same_files(const char *name, const char *other);

/* Acts once, at the first event of `kind` whose JSON holds `cue`. */
typedef struct {
    const char *cue; /* NULL: never */
    packtrain_event_kind kind;
    bool stops; /* or else it ends the training */

    packtrain_job *job;
    int stop_answer;
    json_t *events[PACKTRAIN_EVENT_STEP + 1]; /* an array for each kind */
} Watcher;

void watch(Watcher *watcher, packtrain_job *job);
void watcher_free(Watcher *watcher);

/* The values of one key in all events of a kind that have it, such as "2 4 6". Until the next call.
 */
const char *series(const Watcher *watcher, packtrain_event_kind kind, const char *key);

#endif
