#include "api/audience.h"

#include <unistd.h>

#include "api/callbacks.h"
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

static void tell(Listener listener, const Event *event) {
    listener.notify(listener.context, event);
}

static void tell_people(void *context, const Event *event) {
    const Audience *audience = context;
    if (audience->console && (event->kind == EVENT_LOG || !event->values)) {
        tell(console_listener(audience->console), event);
    }
    callbacks_notify(audience->job, event);
}

static void tell_all(void *context, const Event *event) {
    const Audience *audience = context;
    if (audience->dossier) {
        tell(dossier_listener(audience->dossier), event);
    }
    tell_people(context, event);
}

Listener audience_open(Audience *audience, packtrain_job *job) {
    *audience = (Audience){.job = job, .console = job->report ? open_console(job) : NULL};
    return (Listener){tell_all, audience};
}

bool audience_add_dossier(Audience *audience, const Options *options, Error *error) {
    DossierSettings settings = {.tensorboard = options_want_tensorboard(options),
                                .logging_dir = options->logging_dir,
                                .run_name = options->run_name};
    audience->dossier = dossier_new(settings, (Listener){tell_people, audience});
    return audience->dossier || FAIL_MEMORY(error);
}

void audience_close(Audience *audience) {
    dossier_free(audience->dossier);
    console_free(audience->console);
}
