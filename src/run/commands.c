#include "run/commands.h"

#include <errno.h>
#include <string.h>

#include "plan/print.h"
#include "run/ensemble.h"
#include "run/folds.h"
#include "run/merge.h"
#include "run/model_list.h"
#include "task/folds.h"

bool command_run(const TaskKind *kind, const Options *options, Caller caller, json_t *results,
                 Error *error) {
    bool trains = preparation_trains(options);
    if (options->merge_adapter && !trains) {
        bool is_merged = merge_adapter(kind, options, caller.listener, error);
        if (!is_merged || !(options->validation_file || options->test_file || options->do_eval)) {
            return is_merged;
        }
    }
    if (model_list_has_several(options->model_name_or_path)) {
        return run_ensemble(kind, options, caller, results, error);
    }
    return trains && folds_are_asked(options)
               ? run_folds(kind, options, caller, results, error)
               : run_model(kind, options, caller, NULL, results, error);
}

static bool print_plan(const Preparation *ready, const char *failure, FILE *out, Error *error) {
    const Task *task = ready->task;
    SplitSummary splits[SPLIT_COUNT];
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        splits[split] = (SplitSummary){task->setup.wanted[split] ? split_name(split) : NULL,
                                       task->samples[split], task->cut_examples[split]};
    }
    PlanSummary summary = {&ready->fit, preparation_device_kind(ready), failure, splits,
                           SPLIT_COUNT};
    return plan_print(summary, ready->setup.options->json, out, error);
}

bool command_plan(const TaskKind *kind, const Options *options, Listener listener, FILE *out,
                  Error *error) {
    Preparation ready = {.setup = {.options = options, .listener = listener}};
    bool ok = preparation_check(&ready, kind, error) && preparation_open_devices(&ready, error) &&
              stop_check(error) && preparation_load(&ready, kind, error) &&
              pretrained_assume(ready.files.model, error);
    Preparation all = {.setup = ready.setup};
    if (ok && ready.setup.has_folds) { /* the first fold stands for the others */
        all.setup.fold = ALL_FOLDS;
        all.setup.listener = (Listener){0};
        ok = preparation_load(&all, kind, error);
        ready.shared.all_folds = all.task;
    }
    if (ok) {
        bool fits = preparation_plan(&ready, error) && fit_memory_by_compiling(&ready.fit, error);
        Error failure = *error;
        ok = (fits || failure.kind == ERROR_FULL) &&
             print_plan(&ready, fits ? NULL : failure.message, out, error);
    }
    preparation_close(&ready);
    preparation_unload(&all);
    return ok;
}

bool command_inspect(const TaskKind *kind, const Options *options, Listener listener, FILE *out,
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
    ModelFiles files = {0};
    bool has_model = options->model_name_or_path || options->tokenizer_name;
    setup.wanted[split] = true;
    Task *task = !has_model || model_files_open(&files, kind, &setup, error)
                     ? task_new(kind, setup, error)
                     : NULL;
    bool ok = task && task_inspect(task, split, out, error) &&
              (fflush(out) == 0 || FAIL_RUN(error, "cannot write the output: %s", strerror(errno)));
    task_free(task);
    model_files_close(&files);
    return ok;
}

const TaskKind *command_find_task(const Options *options, Listener listener, Error *error) {
    ModelFiles files = {0};
    const TaskKind *kind = model_files_open_config(&files, options, listener, error)
                               ? model_files_find_task(&files, options->model_name_or_path, error)
                               : NULL;
    model_files_close(&files);
    return kind;
}

json_t *command_describe_model(const Options *options, Listener listener, Error *error) {
    ModelFiles files = {0};
    json_t *description = NULL;
    if (model_files_open_config(&files, options, listener, error)) {
        Error ignored; /* a model need not have been fine-tuned */
        const TaskKind *kind = model_files_find_task(&files, options->model_name_or_path, &ignored);
        description =
            json_pack("{s:s?, s:s, s:O}", "task", kind ? kind->name : NULL, "model_type",
                      files.model->config.family->model_type, "labels", files.model->stored_labels);
        if (!description) {
            (void)FAIL_MEMORY(error);
        }
    }
    model_files_close(&files);
    return description;
}
