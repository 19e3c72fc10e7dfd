/* The library never prints: it tells a listener what happens. */
#ifndef PACKTRAIN_BASE_EVENT_H
#define PACKTRAIN_BASE_EVENT_H

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"

typedef enum {
    EVENT_NOTE,     /* text: one line of information */
    EVENT_WARNING,  /* text: something the user may need to act on */
    EVENT_PROGRESS, /* progress: first with done = 0 (or a resumed count), last with done = total */
    EVENT_LOG,      /* values: a row of trainer_state.json's log_history */
    EVENT_EVALUATION, /* values: the scores of the validation split, with step and epoch */
    EVENT_SAVE,       /* values: step, and the path of a whole checkpoint or of the final model */
    EVENT_STEP,       /* values: a finished update; see train/log.h */
    EVENT_STATE,      /* values: the whole run as it stands; see run/status.h */
} EventKind;

typedef enum { PROGRESS_STEPS, PROGRESS_EXAMPLES, PROGRESS_BYTES } ProgressUnit;

typedef struct {
    const char *activity; /* "Training", or a downloaded file's name */
    ProgressUnit unit;
    uint64_t done;
    uint64_t total;           /* 0 when unknown */
    double seconds;           /* spent on this activity so far */
    double loss;              /* NaN when there is none */
    double tokens_per_second; /* 0 when there is none */
} Progress;

/* Borrowed for the time of the call. */
typedef struct {
    EventKind kind;
    const char *text;
    Progress progress;
    json_t *values;
} Event;

/* A zeroed Listener ignores everything. */
typedef struct {
    void (*notify)(void *context, const Event *event);
    void *context;
} Listener;

void event_note(Listener listener, const char *format, ...) PRINTF_LIKE(2);
void event_warning(Listener listener, const char *format, ...) PRINTF_LIKE(2);
void event_progress(Listener listener, Progress progress);
void event_log(Listener listener, json_t *values);

/* Sends an event of a kind that has values, and releases them. NULL sends nothing. */
void event_send_new(Listener listener, EventKind kind, json_t *values);

#endif
