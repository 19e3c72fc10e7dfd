#include "train/run.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "train/evaluate.h"
#include "train/footprint.h"
#include "train/forecast.h"
#include "train/hosts.h"
#include "train/preparation.h"
#include "train/results.h"

typedef struct {
    Preparation ready;
    const char *folder; /* output_dir, or NULL on a host that writes nothing */
    bool is_planned;    /* the plan fits by the compiler's count */
    Training training;
    json_t *results;
} Run;

static void describe_memory(const Fitting *fitting) {
    const Plan *plan = fitting->plan;
    Bytes text = {0};
    bytes_printf(&text, "%s%s", fitting->is_counted ? "" : "at least ",
                 memory_text(plan->peak).text);
    if (fitting->limit < INT64_MAX) {
        bytes_printf(&text, " of %s", memory_text(fitting->limit).text);
    }
    bytes_printf(&text, " (");
    footprint_describe(plan, fitting->fullest, plan->peak, &text);
    event_note(plan->blueprint.task->setup.listener, "Memory on each device: %s)",
               bytes_text(&text));
    bytes_free(&text);
}

/* The weight files can still change the model's head, so they are opened before it is planned. */
static bool plan_and_load_weights(Run *run, Error *error) {
    Preparation *ready = &run->ready;
    const Options *options = ready->setup.options;
    bool trains = ready->setup.wanted[SPLIT_TRAIN];
    PretrainedPolicy policy = {.may_start_head = trains,
                               .may_resize_body = trains && options->ignore_mismatched_sizes,
                               .seed = (uint64_t)options->seed,
                               .listener = ready->setup.listener};
    Pretrained *pretrained =
        pretrained_open(ready->sources.model, ready->sources.repo, policy, error);
    bool ok = pretrained && preparation_plan(ready, error);
    run->is_planned = ok;
    ok =
        ok && engine_open(&ready->engine, ready->devices, ready->plan.blueprint, pretrained, error);
    pretrained_close(pretrained);
    return ok;
}

static bool prepare(Run *run, const TaskKind *kind, Error *error) {
    Preparation *ready = &run->ready;
    const Options *options = ready->setup.options;
    if (options->target || options->json) {
        return FAIL_INPUT(error, "--%s is for `packtrain plan %s`; leave it out",
                          options->target ? "target" : "json", kind->name);
    }
    if (!preparation_check(ready, kind, error) ||
        !folder_check_writable(options->output_dir, error) ||
        !preparation_open_devices(ready, error) || !preparation_load(ready, kind, error) ||
        !plan_and_load_weights(run, error)) {
        return false;
    }
    run->is_planned = fitting_confirm(&ready->fitting, error);
    if (!run->is_planned) {
        return false;
    }
    describe_memory(&ready->fitting);
    run->folder = devices_host(ready->devices) == 0 ? options->output_dir : NULL;
    return hosts_agree(ready->devices, &ready->plan, error) &&
           (!run->folder || folder_create(run->folder, 0777, error));
}

static bool save_model(const Run *run, Error *error) {
    const Preparation *ready = &run->ready;
    const Task *task = ready->task;
    if (!engine_save(&ready->engine, run->folder, error) ||
        !model_save_config(ready->sources.model, run->folder, error) ||
        !tokenizer_save(ready->sources.tokenizer, run->folder, error) ||
        (task->kind->save && !task->kind->save(task, run->folder, error))) {
        return false;
    }
    results_forget_scores(task);
    event_note(ready->setup.listener, "Saved the model in %s", run->folder);
    return results_write_trainer_state(&ready->plan, &run->training, error);
}

static bool train(Run *run, Error *error) {
    Preparation *ready = &run->ready;
    Path earlier;
    if (run->folder && !ready->setup.options->overwrite_output_dir &&
        path_format(&earlier, error, "%s/model.safetensors", run->folder) &&
        path_is_file(earlier.text)) {
        event_warning(ready->setup.listener,
                      "%s holds a model, which this run replaces when it has finished training",
                      run->folder);
    }
    ready->sources.model->trained_length = (int64_t)ready->setup.max_length;
    return loop_train(&run->training, &ready->engine, &ready->plan, error) &&
           (!run->folder || save_model(run, error)) &&
           results_add(ready->task, SPLIT_TRAIN, &run->training, run->training.results,
                       run->results, run->folder != NULL, error);
}

static bool evaluate(Run *run, Split split, Error *error) {
    Preparation *ready = &run->ready;
    const char *folder = split == SPLIT_PREDICT ? run->folder : NULL;
    json_t *scores = split == SPLIT_EVAL && run->training.last_scores
                         ? json_incref(run->training.last_scores)
                         : evaluate_split(&ready->engine, split, folder, error);
    bool ok = scores && results_add(ready->task, split, &run->training, scores, run->results,
                                    run->folder != NULL, error);
    if (ok && folder) {
        event_note(ready->setup.listener, "Wrote the predictions to %s/predictions.jsonl", folder);
    }
    json_decref(scores);
    return ok;
}

/* For a device that runs out of memory though the plan should fit. */
static void advise_on_memory(const Plan *plan, Error *error) {
    Error cause = *error;
    int64_t expected = plan->peak > 0 ? plan->peak : footprint_state(plan, PROGRAM_STEP);
    error_set(error, ERROR_FULL,
              "%.400s. The plan expected %s to be free on each device; stop other programs that "
              "use it, give a lower --memory_limit, or lower --per_device_train_batch_size and "
              "--per_device_eval_batch_size",
              cause.message, memory_text(expected).text);
}

bool run_task(const TaskKind *kind, const Options *options, Listener listener, json_t *results,
              Error *error) {
    Run run = {.ready.setup = {.options = options, .listener = listener}, .results = results};
    Preparation *ready = &run.ready;
    bool ok = prepare(&run, kind, error);
    for (Split split = 0; ok && split < SPLIT_COUNT; split++) {
        if (ready->task->setup.wanted[split]) {
            ok = split == SPLIT_TRAIN ? train(&run, error) : evaluate(&run, split, error);
        }
    }
    ok = ok && (!run.folder ||
                results_write_run_stats(&ready->engine, &ready->plan, &run.training, error));
    if (!ok && error->kind == ERROR_FULL && run.is_planned) {
        advise_on_memory(&ready->plan, error);
    }
    training_free(&run.training);
    preparation_close(ready);
    return ok;
}

bool run_plan(const TaskKind *kind, const Options *options, Listener listener, FILE *out,
              Error *error) {
    Preparation ready = {.setup = {.options = options, .listener = listener}};
    bool ok = preparation_check(&ready, kind, error) && preparation_open_devices(&ready, error) &&
              preparation_load(&ready, kind, error);
    if (ok) {
        bool fits = preparation_plan(&ready, error) && fitting_confirm(&ready.fitting, error);
        Error misfit = *error;
        ok = (fits || misfit.kind == ERROR_FULL) &&
             forecast_write((Forecast){&ready.fitting, preparation_device_kind(&ready),
                                       fits ? NULL : misfit.message},
                            out, error);
    }
    preparation_close(&ready);
    return ok;
}

bool run_inspection(const TaskKind *kind, const Options *options, Listener listener, FILE *out,
                    Error *error) {
    Split split = 0;
    while (split < SPLIT_COUNT && !split_info(options, split).file) {
        split++;
    }
    if (split == SPLIT_COUNT) {
        return FAIL_INPUT(error, "there is nothing to inspect; give --train_file");
    }
    for (Split other = split + 1; other < SPLIT_COUNT; other++) {
        if (split_info(options, other).file) {
            event_note(listener, "--%s is not shown, as inspect takes one file at a time",
                       split_info(options, other).file_flag);
        }
    }
    TaskSetup setup = {.options = options, .listener = listener};
    Sources sources = {0};
    bool has_model = options->model_name_or_path || options->tokenizer_name;
    setup.wanted[split] = true;
    Task *task = !has_model || sources_open(&sources, kind, &setup, error)
                     ? task_new(kind, setup, error)
                     : NULL;
    bool ok = task && kind->inspect(task, split, out, error) &&
              (fflush(out) == 0 || FAIL_RUN(error, "cannot write the output: %s", strerror(errno)));
    task_free(task);
    sources_close(&sources);
    return ok;
}

const TaskKind *run_find_task(const Options *options, Listener listener, Error *error) {
    Sources sources = {0};
    const TaskKind *kind = sources_open_model(&sources, options, listener, error)
                               ? task_of_model(sources.model, options->model_name_or_path, error)
                               : NULL;
    sources_close(&sources);
    return kind;
}
