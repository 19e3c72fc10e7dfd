/* Events in their public form: a kind, and an object of values. */
#include <math.h>
#include <stdlib.h>

#include "api/callbacks.h"
#include "base/json.h"
#include "base/plain_locale.h"
#include "base/strings.h"

struct packtrain_event {
    json_t *values;
    char *json; /* NULL until it is asked for */
};

static json_t *describe_progress(Progress progress) {
    static const char *const UNITS[] = {
        [PROGRESS_STEPS] = "steps", [PROGRESS_EXAMPLES] = "examples", [PROGRESS_BYTES] = "bytes"};
    return json_pack("{s:o, s:s, s:I, s:I, s:f, s:o*, s:o*}", "activity",
                     json_string_nocheck(progress.activity), "unit", UNITS[progress.unit], "done",
                     (json_int_t)progress.done, "total", (json_int_t)progress.total, "seconds",
                     progress.seconds, "loss", json_real(progress.loss), "tokens_per_second",
                     progress.tokens_per_second > 0 ? json_real(progress.tokens_per_second) : NULL);
}

/* NULL for an event that is not public. */
static json_t *translate(const Event *event, packtrain_event_kind *kind) {
    switch (event->kind) {
    case EVENT_NOTE:
    case EVENT_WARNING:
        *kind = event->kind == EVENT_NOTE ? PACKTRAIN_EVENT_NOTE : PACKTRAIN_EVENT_WARNING;
        return json_pack("{s:o}", "text", json_string_nocheck(event->text));
    case EVENT_PROGRESS:
        *kind = PACKTRAIN_EVENT_PROGRESS;
        return describe_progress(event->progress);
    case EVENT_LOG:
        *kind = PACKTRAIN_EVENT_LOG;
        break;
    case EVENT_EVALUATION:
        *kind = PACKTRAIN_EVENT_EVALUATION;
        break;
    case EVENT_SAVE:
        *kind = PACKTRAIN_EVENT_SAVE;
        break;
    case EVENT_STEP:
        *kind = PACKTRAIN_EVENT_STEP;
        break;
    case EVENT_STATE:
        return NULL;
    }
    return json_incref(event->values);
}

void callbacks_notify(packtrain_job *job, const Event *event) {
    packtrain_event_kind kind = PACKTRAIN_EVENT_NOTE;
    packtrain_event shown = {.values = job->on_event ? translate(event, &kind) : NULL};
    if (!shown.values) {
        return;
    }
    locale_t own = uselocale(job->callers_locale);
    packtrain_reply reply = job->on_event(job->event_context, kind, &shown);
    uselocale(own);
    job->stop.ends_training |= reply == PACKTRAIN_END_TRAINING;
    json_decref(shown.values);
    free(shown.json);
}

/* JSON is UTF-8, which a path need not be. */
static json_t *with_printable_texts(json_t *values) {
    json_t *copy = json_copy(values);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (values, key, value) {
        if (json_is_string(value)) {
            char printable[4096];
            string_printable(printable, sizeof printable, json_string_value(value));
            json_object_set_new(copy, key, json_string(printable));
        }
    }
    return copy;
}

const char *packtrain_event_json(packtrain_event *event) {
    if (!event->json) {
        locale_t callers = plain_locale_use();
        json_t *values = with_printable_texts(event->values);
        event->json = json_dumps(values, JSON_SHORT_REALS);
        json_decref(values);
        uselocale(callers);
    }
    return event->json ? event->json : "{}";
}

double packtrain_event_number(const packtrain_event *event, const char *key) {
    const json_t *value = json_object_get(event->values, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *packtrain_event_text(const packtrain_event *event, const char *key) {
    return json_string_value(json_object_get(event->values, key));
}
