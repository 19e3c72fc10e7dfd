#include "api/listeners.h"

#include <unistd.h>

#include "api/callbacks.h"
#include "api/copies.h"
#include "base/strings.h"

static Console *open_console(const packtrain_job *job) {
    const char *level = job->options->log_level;
    const char *terminal = string_from_environment("TERM");
    bool bars = isatty(fileno(job->report)) && !job->options->disable_tqdm &&
                !(terminal && string_equal(terminal, "dumb"));
    bool quiet = string_equal(level, "warning") || string_equal(level, "error") ||
                 string_equal(level, "critical");
    return console_new(job->report, bars, quiet);
}

static void forward(Listener listener, const Event *event) {
    listener.notify(listener.context, event);
}

static void notify_user(void *context, const Event *event) {
    const Listeners *listeners = context;
    if (listeners->console && (event->kind == EVENT_LOG || !event->values)) {
        forward(console_listener(listeners->console), event);
    }
    callbacks_notify(listeners->job, event);
}

static void notify_all(void *context, const Event *event) {
    const Listeners *listeners = context;
    Event shown = *event;
    Bytes text = {0};
    if (event->text && python_copies(&listeners->python)) {
        copies_rename(python_copies(&listeners->python), event->text, &text);
        shown.text = bytes_text(&text);
    }
    json_t *state =
        event->kind == EVENT_STATE ? python_restore_state(&listeners->python, event->values) : NULL;
    shown.values = state ? state : event->values;
    if (listeners->run_files) {
        forward(run_files_listener(listeners->run_files), &shown);
    }
    python_notify(&listeners->python, &shown);
    notify_user(context, &shown);
    json_decref(state);
    bytes_free(&text);
}

Listener listeners_open(Listeners *listeners, packtrain_job *job) {
    *listeners = (Listeners){
        .job = job, .console = job->report ? open_console(job) : NULL, .python.job = job};
    return (Listener){notify_all, listeners};
}

bool listeners_add_run_files(Listeners *listeners, const Options *options, Error *error) {
    RunFilesSettings settings = {.tensorboard = options_want_tensorboard(options),
                                 .logging_dir = options->logging_dir,
                                 .run_name = options->run_name};
    listeners->run_files = run_files_new(settings, (Listener){notify_user, listeners});
    return listeners->run_files || FAIL_MEMORY(error);
}

void listeners_drop_run_files(Listeners *listeners) {
    run_files_free(listeners->run_files);
    listeners->run_files = NULL;
}

void listeners_close(Listeners *listeners) {
    listeners_drop_run_files(listeners);
    python_free(&listeners->python);
    console_free(listeners->console);
}
