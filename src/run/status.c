#include "run/status.h"

#include <math.h>

#include "base/clock.h"
#include "base/strings.h"
#include "run/output_dir.h"

static double compiling_seconds(const RunStatus *status) {
    return status->ready->engine.stats.compile_seconds + status->ready->engine.stats.load_seconds;
}

static json_t *count_or_none(size_t count) {
    return count > 0 ? json_integer((json_int_t)count) : NULL;
}

/* The name of a file need not be UTF-8, and a message may be cut inside a character. */
static json_t *printable_or_none(const char *text) {
    char printable[sizeof(Path)];
    string_printable(printable, sizeof printable, text ? text : "");
    return text ? json_string(printable) : NULL;
}

static json_t *describe_model(const Preparation *ready) {
    const Model *model = ready->files.model;
    const char *name = ready->setup.options->model_name_or_path;
    const char *base = model->adapter ? model->adapter->base.text : name;
    return json_pack("{s:o*, s:o*, s:s, s:O*, s:s*}", "model", printable_or_none(name),
                     "base_model", base && !path_is_folder(base) ? json_string(base) : NULL,
                     "model_type", model->config.family->model_type, "labels",
                     json_array_size(model->labels) > 0 ? model->labels : NULL, "problem_type",
                     model->problem_type);
}

static json_t *describe_task(const Task *task) {
    const TaskKind *kind = task->kind;
    json_t *use =
        json_pack("{s:s, s:s}", "task_title", kind->title, "pipeline_tag", kind->pipeline_tag);
    if (!model_fits_transformers(task->setup.model)) {
        json_object_set_new(use, "needs_packtrain", json_true());
    }
    const Model *model = task->setup.model;
    if (output_dir_gets_adapter(task)) {
        json_object_set_new(use, "adapted_class",
                            json_string(family_class_name(model->config.family, model->head).text));
        json_object_set_new(use, "adapted_model", printable_or_none(model->adapter->base.text));
    }
    if (kind->describe_use) {
        json_object_update_new(use, kind->describe_use(task));
    }
    return use;
}

static json_t *describe_setting(const Preparation *ready) {
    const Options *options = ready->setup.options;
    json_t *samples = json_object();
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        json_object_set_new(samples, split_info(options, split).name,
                            count_or_none(ready->task->samples[split]));
    }
    return json_pack(
        "{s:s, s:o, s:o, s:o, s:s, s:i, s:s}", "task", ready->task->kind->name, "output_dir",
        json_string_nocheck(options->output_dir), "flags", options_record_given(options), "samples",
        samples, "platform", platform_name(devices_platform(ready->devices)), "devices",
        devices_count(ready->devices), "compute", dtype_name(ready->plan.spec.compute));
}

/* A fold's command is that of all folds. */
static void add_folds(json_t *state, const RunStatus *status) {
    const Task *task = status->ready->task;
    const Task *all = status->ready->shared.all_folds;
    if (all) {
        json_object_set_new(state, "fold", json_integer((json_int_t)task->setup.fold));
        json_object_set_new(state, "flags", options_record_given(all->setup.options));
    } else if (status->folds) {
        json_object_update_new(state,
                               json_pack("{s:b, s:I, s:O}", "trains", true, "num_folds",
                                         (json_int_t)task->fold_count, "folds", status->folds));
    }
}

static json_t *describe_training(const RunStatus *status) {
    const TrainingProgress *training = status->training;
    const Plan *plan = &status->ready->plan;
    Totals totals = training->totals;
    /* With only the evaluation left, the plan has neither. */
    size_t batch = plan->steps > 0 ? plan->global_batch : status->ready->task->setup.global_batch;
    size_t steps = plan->steps > 0 ? plan->steps : totals.steps;
    return json_pack("{s:b, s:I, s:I, s:I, s:I, s:o*, s:O, s:I, s:I}", "saved", status->is_saved,
                     "global_batch", (json_int_t)batch, "step", (json_int_t)totals.steps, "steps",
                     (json_int_t)steps, "first_step", (json_int_t)status->first_step, "best_step",
                     count_or_none(training->best.step), "history", training->history,
                     "real_tokens", (json_int_t)totals.real_tokens, "slots",
                     (json_int_t)totals.slots);
}

/* Of the time before a resume, only the training and the total are known. */
static json_t *describe_time(const RunStatus *status) {
    return json_pack("{s:f, s:f, s:f, s:f, s:f, s:f}", "preparing", status->preparing_seconds,
                     "compiling", compiling_seconds(status), "training",
                     status->training->step_seconds, "evaluating", status->evaluator->seconds,
                     "saving", status->training->saving_seconds, "total",
                     status->earlier_seconds + clock_seconds() - status->start);
}

static void send(const RunStatus *status, const char *stage, const char *failure) {
    if (!status->is_open) {
        return;
    }
    bool trains = status->training->history != NULL;
    json_t *state =
        json_pack("{s:s, s:o*, s:b, s:O, s:o, s:O*}", "stage", stage, "error",
                  printable_or_none(failure), "trains", trains, "results", status->results,
                  "seconds", describe_time(status), "findings", status->evaluator->findings);
    if (json_object_update_new(state, describe_setting(status->ready)) == 0 &&
        json_object_update_new(state, describe_task(status->ready->task)) == 0 &&
        json_object_update_new(state, describe_model(status->ready)) == 0 &&
        (!trains || json_object_update_new(state, describe_training(status)) == 0)) {
        add_folds(state, status);
        event_send_new(status->ready->setup.listener, EVENT_STATE, json_incref(state));
    }
    json_decref(state);
}

void status_open(RunStatus *status) {
    status->is_open = true;
    status->first_step = status->training->totals.steps;
    status->earlier_seconds = status->training->runtime;
    status->preparing_seconds =
        fmax(clock_seconds() - status->start - compiling_seconds(status), 0);
    send(status, "started", NULL);
}

void status_send(const RunStatus *status) {
    send(status, "running", NULL);
}

void status_close(const RunStatus *status, const Error *failure) {
    if (failure && failure->kind != ERROR_STOPPED) {
        send(status, "failed", failure->message);
    } else {
        send(status, failure || status->training->is_interrupted ? "stopped" : "finished", NULL);
    }
}
