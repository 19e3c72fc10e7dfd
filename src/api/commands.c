/* What a job can do. */
#include <stdlib.h>
#include <string.h>

#include "api/callbacks.h"
#include "api/copies.h"
#include "api/listeners.h"
#include "base/json.h"
#include "base/strings.h"
#include "device/cache.h"
#include "device/install.h"
#include "device/quiet_stderr.h"
#include "run/commands.h"
#include "run/settings.h"
#include "selftest/report.h"

/* One call of a job. It must not move while it is open. */
typedef struct {
    packtrain_job *job;
    /* A copy, as checking completes some flags from others, which must not carry over. */
    Options options;
    Listeners listeners;
    Listener listener;
    const TaskKind *task;
} Command;

static void command_open(Command *command, packtrain_job *job) {
    job_begin(job);
    *command = (Command){.job = job, .options = *job->options};
    command->options.strings = (Arena){0};
    command->listener = listeners_open(&command->listeners, job);
    quiet_stderr_disable(string_equal(job->options->log_level, "debug") ||
                         string_equal(job->options->log_level, "detail"));
    stop_watch(&job->stop);
}

static packtrain_status command_close(Command *command, bool ok) {
    Error *error = &command->job->error;
    json_t *copies = python_copies(&command->listeners.python);
    if (!ok && copies) {
        Bytes text = {0};
        copies_rename(copies, error->message, &text);
        error_set(error, error->kind, "%s", bytes_text(&text));
        bytes_free(&text);
    }
    stop_watch(NULL);
    command->job->stop.is_requested = false;
    cache_choose_root(NULL);
    listeners_close(&command->listeners);
    arena_free(&command->options.strings);
    return job_conclude(command->job, ok);
}

static bool find_task_and_check(Command *command, const char *name) {
    packtrain_job *job = command->job;
    cache_choose_root(command->options.cache_dir);
    command->task = job->task
                        ? job->task
                        : command_find_task(&command->options, command->listener, &job->error);
    bool ok = command->task && python_start(&command->listeners.python, name, command->task,
                                            &command->options, command->listener, &job->error);
    return stop_explain(ok, &job->error) &&
           options_check(&command->options, command->task->name, command->listener, &job->error);
}

static bool keep_results(packtrain_job *job, json_t *results, const char *output_dir) {
    json_decref(job->results);
    free(job->results_text);
    job->results = results;
    job->results_text = json_dumps(results, JSON_INDENT(2) | JSON_SORT_KEYS | JSON_SHORT_REALS);
    bool has_trained = json_object_get(results, "train_runtime") != NULL;
    if (has_trained) {
        free(job->trained_model);
        job->trained_model = strdup(output_dir);
    }
    return job->results_text && (!has_trained || job->trained_model);
}

/* `narrowing` is NULL for all that the flags ask for. */
static packtrain_status run(packtrain_job *job, const Narrowing *narrowing) {
    Command command;
    command_open(&command, job);
    packtrain_job_unload(job);
    Options *options = &command.options;
    Caller caller = {command.listener, &job->stop, callbacks_metric(job)};
    Error *error = &job->error;
    json_t *results = json_object();
    bool ok = (results || FAIL_MEMORY(error)) &&
              (!narrowing || options_narrow(options, *narrowing, error)) &&
              find_task_and_check(&command, "run") &&
              listeners_add_run_files(&command.listeners, options, error) &&
              command_run(command.task, options, caller, results, error);
    listeners_drop_run_files(&command.listeners);
    PythonWork *python = &command.listeners.python;
    ok = ok && python_score_other_splits(python, command.task, caller, results, error) &&
         python_finish(python, error);
    bool is_kept = keep_results(job, results, options->output_dir);
    return command_close(&command, ok && (is_kept || FAIL_MEMORY(error)));
}

packtrain_status packtrain_job_run(packtrain_job *job) {
    return run(job, NULL);
}

packtrain_status packtrain_job_evaluate(packtrain_job *job, const char *model, const char *file) {
    return run(job, &(Narrowing){.model = model ? model : job->trained_model, .file = file});
}

packtrain_status packtrain_job_predict(packtrain_job *job, const char *model, const char *file) {
    return run(
        job,
        &(Narrowing){.predicts = true, .model = model ? model : job->trained_model, .file = file});
}

packtrain_status packtrain_job_predict_loaded(packtrain_job *job, const char *model,
                                              const char *file, FILE *out) {
    Command command;
    command_open(&command, job);
    Options *options = &command.options;
    Narrowing narrowing = {
        .predicts = true, .model = model ? model : job->trained_model, .file = file};
    Caller caller = {command.listener, &job->stop, callbacks_metric(job)};
    Error *error = &job->error;
    json_t *results = json_object();
    bool ok =
        (results || FAIL_MEMORY(error)) && options_narrow(options, narrowing, error) &&
        find_task_and_check(&command, "predict") &&
        loaded_model_predict(&job->loaded, command.task, options, caller, out, results, error);
    bool is_kept = keep_results(job, results, options->output_dir);
    return command_close(&command, ok && (is_kept || FAIL_MEMORY(error)));
}

packtrain_status packtrain_job_plan(packtrain_job *job, FILE *out) {
    packtrain_job_unload(job);
    Command command;
    command_open(&command, job);
    bool ok = find_task_and_check(&command, "plan") &&
              command_plan(command.task, &command.options, command.listener, out, &job->error);
    return command_close(&command, stop_explain(ok, &job->error));
}

static bool inspect(Command *command, FILE *out, Error *error) {
    const Options *options = &command->options;
    json_t *copies = python_copies(&command->listeners.python);
    if (!copies) {
        return command_inspect(command->task, options, command->listener, out, error);
    }
    const char *files = NULL;
    for (Split split = 0; !files && split < SPLIT_COUNT; split++) {
        files = split_info(options, split).file;
    }
    FILE *renumbering = copies_open_renumbering(copies, files, out);
    if (!renumbering) {
        return FAIL_MEMORY(error);
    }
    bool ok = command_inspect(command->task, options, command->listener, renumbering, error);
    fclose(renumbering);
    return ok;
}

packtrain_status packtrain_job_inspect(packtrain_job *job, FILE *out) {
    Command command;
    command_open(&command, job);
    bool ok = find_task_and_check(&command, "inspect") && inspect(&command, out, &job->error);
    return command_close(&command, stop_explain(ok, &job->error));
}

packtrain_status packtrain_job_describe_model(packtrain_job *job, FILE *out) {
    Command command;
    command_open(&command, job);
    json_t *description = command_describe_model(&command.options, command.listener, &job->error);
    bool ok = description && json_write_line(out, description, &job->error) &&
              (fflush(out) == 0 || FAIL_RUN(&job->error, "cannot write the output"));
    json_decref(description);
    return command_close(&command, stop_explain(ok, &job->error));
}

packtrain_status packtrain_job_devices(packtrain_job *job, FILE *out) {
    packtrain_job_unload(job);
    Command command;
    command_open(&command, job);
    return command_close(
        &command, options_check(&command.options, NULL, (Listener){0}, &job->error) &&
                      selftest_report(settings_for_devices(&command.options), out, &job->error));
}

packtrain_status packtrain_job_setup(packtrain_job *job, const char *platform) {
    Command command;
    command_open(&command, job);
    const char *name = platform ? platform : "";
    Platform named = string_equal(name, "gpu") ? PLATFORM_CUDA : platform_named(name);
    bool ok = named == PLATFORM_COUNT
                  ? FAIL_INPUT(&job->error,
                               "there is no plugin for \"%.100s\"; choose cpu, tpu or cuda", name)
                  : install_plugin(named, command.listener, &job->error);
    return command_close(&command, ok);
}

packtrain_status packtrain_job_help(packtrain_job *job, FILE *out) {
    job_begin(job);
    Bytes text = {0};
    options_help(job->task ? job->task->name : NULL, &text);
    bool ok = text.failed ? FAIL_MEMORY(&job->error)
                          : fputs(bytes_text(&text), out) != EOF ||
                                FAIL_RUN(&job->error, "cannot write the help");
    bytes_free(&text);
    return job_conclude(job, ok);
}
