/* Private to src/api: what a packtrain_job is. */
#ifndef PACKTRAIN_API_JOB_H
#define PACKTRAIN_API_JOB_H

#include <locale.h>

#include "packtrain.h"
#include "run/loaded_model.h"

struct packtrain_job {
    Options *options;
    const TaskKind *task; /* or NULL */
    FILE *report;
    packtrain_event_callback on_event;
    void *event_context;
    packtrain_metric_callback on_metric;
    void *metric_context;
    packtrain_python_callback on_python;
    void *python_context;
    json_t *results;
    char *results_text;
    char *catalogue;
    char *trained_model; /* the output_dir of the last run that trained, or NULL */
    LoadedModel loaded;
    locale_t callers_locale;
    Stop stop;
    Error error;
};

/* Each call that returns a status starts with the first and ends with the second. In between, the
 * thread has the "C" locale, except in callbacks. */
void job_begin(packtrain_job *job);
packtrain_status job_conclude(packtrain_job *job, bool ok);

#endif
