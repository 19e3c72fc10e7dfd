/* Errors, and the events that carry them late. */
#include <pthread.h>
#include <stdarg.h>
#include <string.h>

#include "fake/fake.h"

struct PJRT_Error {
    PJRT_Error_Code code;
    char message[2048];
};

typedef struct {
    PJRT_Event_OnReadyCallback call;
    void *context;
} Callback;

struct PJRT_Event {
    Queue *queue;
    bool is_ready;
    PJRT_Error *failure;
    Bytes callbacks;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

PJRT_Error *failure_new(PJRT_Error_Code code, const char *format, ...) {
    PJRT_Error *failure = object_new(sizeof *failure, NULL);
    failure->code = code;
    va_list values;
    va_start(values, format);
    vsnprintf(failure->message, sizeof failure->message, format, values);
    va_end(values);
    return failure;
}

PJRT_Error *failure_of(const Error *error) {
    PJRT_Error_Code code = error->kind == ERROR_FULL    ? PJRT_Error_Code_RESOURCE_EXHAUSTED
                           : error->kind == ERROR_INPUT ? PJRT_Error_Code_INVALID_ARGUMENT
                                                        : PJRT_Error_Code_INTERNAL;
    return failure_new(code, "%s", error->message);
}

void fake_Error_Destroy(PJRT_Error_Destroy_Args *args) {
    object_drop(args->error);
}

void fake_Error_Message(PJRT_Error_Message_Args *args) {
    args->message = args->error->message;
    args->message_size = strlen(args->message);
}

PJRT_Error *fake_Error_GetCode(PJRT_Error_GetCode_Args *args) {
    args->code = args->error->code;
    return NULL;
}

static void release(void *object) {
    PJRT_Event *event = object;
    object_drop(event->failure);
    bytes_free(&event->callbacks);
}

PJRT_Event *event_new(Queue *queue) {
    PJRT_Event *event = object_new(sizeof *event, release);
    event->queue = queue;
    return event;
}

void event_set(PJRT_Event *event, PJRT_Error *failure) {
    pthread_mutex_lock(&lock);
    event->failure = failure;
    event->is_ready = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    const Callback *callbacks = BYTES_ITEMS(&event->callbacks, Callback);
    for (size_t i = 0; i < BYTES_COUNT(&event->callbacks, Callback); i++) {
        callbacks[i].call(object_keep(failure), callbacks[i].context);
    }
}

PJRT_Error *event_failure(const PJRT_Event *event) {
    return event->failure;
}

PJRT_Error *fake_Event_Destroy(PJRT_Event_Destroy_Args *args) {
    object_drop(args->event);
    return NULL;
}

PJRT_Error *fake_Event_Await(PJRT_Event_Await_Args *args) {
    pthread_mutex_lock(&lock);
    if (!args->event->is_ready) {
        queue_hurry(args->event->queue);
    }
    while (!args->event->is_ready) {
        pthread_cond_wait(&changed, &lock);
    }
    pthread_mutex_unlock(&lock);
    return object_keep(args->event->failure);
}

PJRT_Error *fake_Event_OnReady(PJRT_Event_OnReady_Args *args) {
    PJRT_Event *event = args->event;
    pthread_mutex_lock(&lock);
    bool is_ready = event->is_ready;
    if (!is_ready) {
        bytes_append(&event->callbacks, &(Callback){args->callback, args->user_arg},
                     sizeof(Callback));
        queue_hurry(event->queue);
    }
    pthread_mutex_unlock(&lock);
    if (is_ready) {
        args->callback(object_keep(event->failure), args->user_arg);
    }
    return NULL;
}
