/* A job's settings and answers. commands.c has what it does. */
#include "api/job.h"

#include <math.h>
#include <stdlib.h>

#include "base/plain_locale.h"

void job_begin(packtrain_job *job) {
    job->callers_locale = plain_locale_use();
}

packtrain_status job_conclude(packtrain_job *job, bool ok) {
    uselocale(job->callers_locale);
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

void packtrain_job_unload(packtrain_job *job) {
    loaded_model_unload(&job->loaded);
}

void packtrain_job_free(packtrain_job *job) {
    if (job) {
        packtrain_job_unload(job);
        options_free(job->options);
        json_decref(job->results);
        free(job->results_text);
        free(job->catalogue);
        free(job->trained_model);
        free(job);
    }
}

packtrain_status packtrain_job_set_task(packtrain_job *job, const char *task) {
    job_begin(job);
    const char *script = NULL;
    const TaskKind *named = task ? task_named(task, &script, &job->error) : NULL;
    if (named || !task) {
        job->options->script = script;
        job->task = named;
    }
    return job_conclude(job, named || !task);
}

packtrain_status packtrain_job_set(packtrain_job *job, const char *name, const char *value) {
    job_begin(job);
    return job_conclude(job, options_set(job->options, name ? name : "", value, &job->error));
}

packtrain_status packtrain_job_parse(packtrain_job *job, int count, const char *const *arguments) {
    job_begin(job);
    return job_conclude(job, options_parse(job->options, count, arguments, &job->error));
}

packtrain_status packtrain_job_set_json(packtrain_job *job, const char *flags) {
    job_begin(job);
    return job_conclude(job, options_set_json(job->options, flags ? flags : "", &job->error));
}

packtrain_status packtrain_job_check_support(packtrain_job *job) {
    job_begin(job);
    const char *task = job->task ? job->task->name : NULL;
    return job_conclude(job, options_check_support(job->options, task, &job->error));
}

void packtrain_job_report_to(packtrain_job *job, FILE *stream) {
    job->report = stream;
}

void packtrain_job_on_event(packtrain_job *job, packtrain_event_callback callback, void *context) {
    job->on_event = callback;
    job->event_context = context;
}

void packtrain_job_on_metric(packtrain_job *job, packtrain_metric_callback callback,
                             void *context) {
    job->on_metric = callback;
    job->metric_context = context;
}

void packtrain_job_on_python(packtrain_job *job, packtrain_python_callback callback,
                             void *context) {
    job->on_python = callback;
    job->python_context = context;
}

int packtrain_job_stop(packtrain_job *job) {
    job->stop.is_requested = true;
    return job->stop.is_heeded;
}

const char *packtrain_job_options(packtrain_job *job) {
    json_t *catalogue = options_catalogue(job->task ? job->task->name : NULL);
    free(job->catalogue);
    job->catalogue = json_dumps(catalogue, 0);
    json_decref(catalogue);
    return job->catalogue;
}

double packtrain_job_result(const packtrain_job *job, const char *name) {
    const json_t *value = json_object_get(job->results, name);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *packtrain_job_results(const packtrain_job *job) {
    return job->results_text ? job->results_text : "{}";
}

const char *packtrain_job_error(const packtrain_job *job) {
    return job->error.message;
}
