#include "run/folds.h"

#include "base/clock.h"
#include "base/strings.h"
#include "run/fold_results.h"
#include "run/input_files.h"
#include "run/model_list.h"
#include "run/overwrite_check.h"
#include "run/settings.h"
#include "run/status.h"
#include "store/lock.h"

typedef struct {
    Caller caller;
    Preparation all; /* with every row in its validation split. It owns the devices */
    ProgramPool programs;
    Lock lock;
    OutputDir output;
    bool is_cleared;
    TrainingProgress training; /* only its time, and whether it was interrupted */
    Evaluator evaluator;
    RunStatus status;
} Folds;

/* Each fold says the same again as it reads the data. */
static void notify_but_for_texts(void *context, const Event *event) {
    const Listener *listener = context;
    if (listener->notify && event->kind != EVENT_NOTE && event->kind != EVENT_WARNING) {
        listener->notify(listener->context, event);
    }
}

static bool is_replaced(const char *model, const char *output_dir) {
    Path parent;
    const char *name = path_name(model);
    return path_is_same(model, output_dir) ||
           ((string_starts_with(name, "fold-") || string_starts_with(name, "checkpoint-")) &&
            path_format(&parent, &(Error){0}, "%s/..", model) &&
            path_is_same(parent.text, output_dir));
}

static bool check_inputs(const Options *options, Error *error) {
    const char *model = options->model_name_or_path;
    return (input_files_can_be_reread(options) ||
            FAIL_INPUT(error, "each fold reads the data again, which a pipe does not allow; write "
                              "it to a file")) &&
           (!model || !is_replaced(model, options->output_dir) ||
            FAIL_INPUT(error,
                       "every fold starts from %s, which this run would replace; choose another "
                       "--output_dir",
                       model)) &&
           folder_check_writable(options->output_dir, error);
}

static bool check_folder(Folds *folds, Error *error) {
    const Options *options = folds->all.setup.options;
    if ((resume_finds_training(options->output_dir) ||
         folder_has_file(options->output_dir, "config.json")) &&
        !options->overwrite_output_dir && !options->restart) {
        return FAIL_INPUT(error,
                          "%s holds a run or a model without folds; choose another --output_dir, "
                          "or add --overwrite_output_dir",
                          options->output_dir);
    }
    return output_dir_open(&folds->output, folds->all.task, folds->all.files.tokenizer_folder.text,
                           error) &&
           overwrite_check(&folds->output, &(ResumePoint){0}, error);
}

static bool prepare(Folds *folds, const TaskKind *kind, Error *error) {
    Preparation *all = &folds->all;
    if (!preparation_refuse_plan_flags(all, kind, error) || !preparation_check(all, kind, error) ||
        !check_inputs(all->setup.options, error) || !preparation_open_devices(all, error) ||
        !stop_check(error) || !preparation_load(all, kind, error)) {
        return stop_explain(false, error);
    }
    all->setup.listener = all->task->setup.listener = folds->caller.listener;
    preparation_choose_compute(all);
    folds->evaluator.task = all->task;
    return (devices_host(all->devices) != 0 ||
            lock_take(&folds->lock, all->setup.options->output_dir, error)) &&
           check_folder(folds, error);
}

/* Whatever the folder says of all folds is untrue once one of them is trained again. */
static bool clear_outputs(void *context, Error *error) {
    Folds *folds = context;
    if (!folds->lock.is_held || folds->is_cleared) {
        return true;
    }
    folds->is_cleared = true;
    CheckpointSettings settings =
        settings_for_checkpoints(folds->all.setup.options, folds->caller.listener);
    bool ok = resume_clear_output(&(ResumePoint){.discards = true}, &settings, error) &&
              output_dir_clear(&folds->output, error);
    if (ok) {
        status_open(&folds->status);
    }
    return ok;
}

static bool run_fold(Folds *folds, FoldRun *fold, Error *error) {
    const Task *all = folds->all.task;
    Options options = *all->setup.options;
    Path folder;
    if (!model_list_fold_folder(&folder, options.output_dir, fold->index, error)) {
        return false;
    }
    options.output_dir = folder.text;
    options.resume_from_checkpoint = NULL;
    event_note(folds->caller.listener, "Fold %zu of %zu, in %s", fold->index + 1, all->fold_count,
               folder.text);
    json_t *results = json_checked(json_object(), error);
    bool ok = results && run_model(all->kind, &options, folds->caller, fold, results, error);
    program_pool_trim(&folds->programs, PROGRAM_COUNT);
    folds->training.is_interrupted = fold->is_interrupted;
    folds->training.step_seconds += json_number_value(json_object_get(results, "train_runtime"));
    if (ok && !fold->is_interrupted) {
        ok = json_array_append(folds->status.folds, results) == 0 || FAIL_MEMORY(error);
        status_send(&folds->status);
    }
    json_decref(results);
    return ok;
}

static void warn_of_further_folds(const Task *all) {
    Path folder;
    if (model_list_fold_folder(&folder, all->setup.options->output_dir, all->fold_count,
                               &(Error){0}) &&
        path_is_folder(folder.text)) {
        event_warning(all->setup.listener, "%s is from a run with more folds, and is not used",
                      folder.text);
    }
}

bool run_folds(const TaskKind *kind, const Options *options, Caller caller, json_t *results,
               Error *error) {
    Folds folds = {.caller = caller,
                   .all.setup = {.options = options,
                                 .listener = {notify_but_for_texts, &folds.caller.listener},
                                 .wants_metric_arrays = caller.metric.compute != NULL,
                                 .fold = ALL_FOLDS},
                   .evaluator = {.metric = caller.metric,
                                 .gives_only_loss = options->prediction_loss_only,
                                 .examines = true},
                   .status = {.ready = &folds.all,
                              .training = &folds.training,
                              .evaluator = &folds.evaluator,
                              .results = results,
                              .start = clock_seconds(),
                              .folds = json_array()}};
    FoldRun fold = {.shared = {.programs = &folds.programs},
                    .stats = &folds.all.engine.stats,
                    .deadline = clock_seconds() + options->max_time,
                    .before_training = clear_outputs,
                    .context = &folds};
    bool ok = (folds.status.folds || FAIL_MEMORY(error)) && prepare(&folds, kind, error);
    fold.shared.devices = folds.all.devices;
    fold.shared.all_folds = folds.all.task;
    for (; ok && !fold.is_interrupted && fold.index < folds.all.task->fold_count; fold.index++) {
        ok = run_fold(&folds, &fold, error);
    }
    if (ok && !fold.is_interrupted && folds.lock.is_held) {
        warn_of_further_folds(folds.all.task);
        if (!folds.is_cleared) {
            status_open(&folds.status);
        }
        ok =
            fold_results_write(&folds.output, &folds.evaluator, folds.status.folds, results, error);
    }
    status_close(&folds.status, ok ? NULL : error);
    json_decref(folds.status.folds);
    evaluator_free(&folds.evaluator);
    output_dir_close(&folds.output);
    lock_release(&folds.lock);
    program_pool_trim(&folds.programs, 0);
    preparation_close(&folds.all);
    return ok;
}
