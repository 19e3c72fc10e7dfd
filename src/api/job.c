/* Implements packtrain.h, and connects a run's events to the console. */
#include "packtrain.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/json.h"
#include "base/strings.h"
#include "device/cache.h"
#include "device/chatter.h"
#include "device/install.h"
#include "report/console.h"
#include "train/diagnosis.h"
#include "train/run.h"

struct packtrain_job {
    Options *options;
    const TaskKind *task; /* or NULL */
    FILE *report;
    char *results;
    Stop stop;
    Error error;
};

static packtrain_status conclude(packtrain_job *job, bool ok) {
    if (ok) {
        job->error = (Error){0};
        return PACKTRAIN_OK;
    }
    return job->error.kind == ERROR_INPUT     ? PACKTRAIN_BAD_INPUT
           : job->error.kind == ERROR_STOPPED ? PACKTRAIN_STOPPED
                                              : PACKTRAIN_FAILED;
}

const char *packtrain_version(void) {
    return PACKTRAIN_VERSION;
}

packtrain_job *packtrain_job_new(void) {
    packtrain_job *job = calloc(1, sizeof *job);
    Options *options = job ? options_new() : NULL;
    if (!options) {
        free(job);
        return NULL;
    }
    job->options = options;
    return job;
}

void packtrain_job_free(packtrain_job *job) {
    if (job) {
        options_free(job->options);
        free(job->results);
        free(job);
    }
}

packtrain_status packtrain_job_set_task(packtrain_job *job, const char *task) {
    const TaskKind *named = task ? task_named(task, &job->error) : NULL;
    if (named || !task) {
        job->task = named;
    }
    return conclude(job, named || !task);
}

packtrain_status packtrain_job_set(packtrain_job *job, const char *name, const char *value) {
    return conclude(job, options_set(job->options, name, value, &job->error));
}

packtrain_status packtrain_job_parse(packtrain_job *job, int count, const char *const *arguments) {
    return conclude(job, options_parse(job->options, count, arguments, &job->error));
}

void packtrain_job_report_to(packtrain_job *job, FILE *stream) {
    job->report = stream;
}

static Console *open_console(const packtrain_job *job) {
    const char *level = job->options->log_level;
    const char *terminal = string_from_environment("TERM");
    bool bars = isatty(fileno(job->report)) && !job->options->disable_tqdm &&
                !(terminal && string_equal(terminal, "dumb"));
    bool quiet = string_equal(level, "warning") || string_equal(level, "error") ||
                 string_equal(level, "critical");
    return console_new(job->report, bars, quiet);
}

static void set_verbosity(const Options *options) {
    chatter_show(string_equal(options->log_level, "debug") ||
                 string_equal(options->log_level, "detail"));
}

static bool run(packtrain_job *job, const TaskKind *task, const Options *options,
                Listener listener) {
    json_t *results = json_object();
    bool ok = results ? run_task(task, options, listener, &job->stop, results, &job->error)
                      : FAIL_MEMORY(&job->error);
    job->stop.is_requested = false;
    free(job->results);
    job->results = json_dumps(results, JSON_INDENT(2) | JSON_SORT_KEYS | JSON_SHORT_REALS);
    json_decref(results);
    return ok && (job->results || FAIL_MEMORY(&job->error));
}

typedef bool (*Query)(const TaskKind *, const Options *, Listener, FILE *, Error *);

/* Runs the job or, given a query, writes the answer to that. */
static packtrain_status perform(packtrain_job *job, Query query, FILE *out) {
    set_verbosity(job->options);
    Console *console = job->report ? open_console(job) : NULL;
    Listener listener = console ? console_listener(console) : (Listener){0};
    /* Checking completes some flags from others, which must not carry over to the next run. */
    Options options = *job->options;
    options.strings = (Arena){0};
    cache_choose_root(options.cache_dir);
    const TaskKind *task = job->task ? job->task : run_find_task(&options, listener, &job->error);
    bool ok = task && options_check(&options, task->name, listener, &job->error) &&
              (query ? query(task, &options, listener, out, &job->error)
                     : run(job, task, &options, listener));
    cache_choose_root(NULL);
    arena_free(&options.strings);
    console_free(console);
    return conclude(job, ok);
}

packtrain_status packtrain_job_run(packtrain_job *job) {
    return perform(job, NULL, NULL);
}

int packtrain_job_stop(packtrain_job *job) {
    job->stop.is_requested = true;
    return job->stop.is_heeded;
}

packtrain_status packtrain_job_plan(packtrain_job *job, FILE *out) {
    return perform(job, run_plan, out);
}

packtrain_status packtrain_job_inspect(packtrain_job *job, FILE *out) {
    return perform(job, run_inspection, out);
}

packtrain_status packtrain_job_devices(packtrain_job *job, FILE *out) {
    set_verbosity(job->options);
    Options options = *job->options;
    options.strings = (Arena){0};
    bool ok = options_check(&options, NULL, (Listener){0}, &job->error) &&
              diagnosis_write(&options, out, &job->error);
    arena_free(&options.strings);
    return conclude(job, ok);
}

packtrain_status packtrain_job_setup(packtrain_job *job, const char *platform) {
    const char *name = platform ? platform : "";
    Platform named = string_equal(name, "gpu") ? PLATFORM_CUDA : platform_named(name);
    if (named == PLATFORM_COUNT) {
        return conclude(
            job, FAIL_INPUT(&job->error,
                            "there is no plugin for \"%.100s\"; choose cpu, tpu or cuda", name));
    }
    Console *console = job->report ? open_console(job) : NULL;
    Listener listener = console ? console_listener(console) : (Listener){0};
    bool ok = install_plugin(named, listener, &job->error);
    console_free(console);
    return conclude(job, ok);
}

packtrain_status packtrain_job_help(packtrain_job *job, FILE *out) {
    Bytes text = {0};
    options_help(job->task ? job->task->name : NULL, &text);
    bool ok = text.failed ? FAIL_MEMORY(&job->error)
                          : fputs(bytes_text(&text), out) != EOF ||
                                FAIL_RUN(&job->error, "cannot write the help");
    bytes_free(&text);
    return conclude(job, ok);
}

const char *packtrain_job_results(const packtrain_job *job) {
    return job->results ? job->results : "{}";
}

const char *packtrain_job_error(const packtrain_job *job) {
    return job->error.message;
}
