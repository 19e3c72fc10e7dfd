#include "run/ensemble.h"

#include "base/strings.h"
#include "checkpoint/result_files.h"
#include "run/input_files.h"
#include "run/load_weights.h"
#include "run/model_list.h"
#include "run/overwrite_check.h"
#include "store/lock.h"

typedef struct {
    const TaskKind *kind;
    Caller caller;
    json_t *names;
    Options options;   /* with the first model's name */
    Preparation first; /* owns the devices, and its task reads the mean */
    ProgramPool programs;
    Lock lock;
    OutputDir output;
    Hash weights; /* of all the models */
    SplitOutputs means[SPLIT_COUNT];
} Ensemble;

static Options options_for(const Ensemble *ensemble, size_t index) {
    Options options = ensemble->options;
    options.model_name_or_path = json_string_at(ensemble->names, index);
    return options;
}

static bool fail_unlike(const Ensemble *ensemble, size_t index, const char *how, Error *error) {
    return FAIL_INPUT(error, "%s does not %s as %s, so the two cannot be averaged; leave one out",
                      json_string_at(ensemble->names, index), how,
                      json_string_at(ensemble->names, 0));
}

/* From config.json alone, so that a misfit shows before any model has run. */
static bool check_classes(const Ensemble *ensemble, Error *error) {
    const json_t *first = ensemble->first.files.model->stored_labels;
    bool ok = true;
    for (size_t i = 1; ok && i < json_array_size(ensemble->names); i++) {
        Options options = options_for(ensemble, i);
        ModelFiles files = {0};
        ok = model_files_open_config(&files, &options, ensemble->caller.listener, error) &&
             (json_equal(files.model->stored_labels, first) ||
              (json_array_size(first) == 1 && json_array_size(files.model->stored_labels) == 1) ||
              fail_unlike(ensemble, i, "predict the same classes in the same order", error));
        model_files_close(&files);
    }
    return ok;
}

static bool check_targets(const Ensemble *ensemble, size_t index, const Task *task, Error *error) {
    const Task *first = ensemble->first.task;
    const char *types[] = {task->setup.model->problem_type, first->setup.model->problem_type};
    if (task->output_width != first->output_width ||
        !string_equal(types[0] ? types[0] : "", types[1] ? types[1] : "")) {
        return fail_unlike(ensemble, index, "have the same problem_type", error);
    }
    for (Split split = SPLIT_EVAL; split < SPLIT_COUNT; split++) {
        bool is_alike = task->samples[split] == first->samples[split];
        for (size_t i = 0; is_alike && i < task->samples[split]; i++) {
            is_alike = task_row_targets(task, split, i) == task_row_targets(first, split, i);
        }
        if (!is_alike) {
            return fail_unlike(ensemble, index, "find the same words in the data", error);
        }
    }
    return true;
}

static bool add_outputs(Ensemble *ensemble, Preparation *ready, Error *error) {
    Listener listener = ready->setup.listener;
    Hosts hosts = {.devices = ready->devices, .listener = listener};
    Pretrained *pretrained = pretrained_open(ready->files.model, ready->files.repo,
                                             (PretrainedPolicy){.listener = listener}, error);
    Digest digest = {0};
    bool ok = pretrained && preparation_plan(ready, error) &&
              load_weights(&ready->engine, &ready->plan, pretrained, NULL, error) &&
              pretrained_digest(pretrained, &digest, error) &&
              fit_memory_by_compiling(&ready->fit, error) &&
              preparation_agree_on_plan(ready, &hosts, error);
    pretrained_close(pretrained);
    hash_add_text(&ensemble->weights, digest.hex);
    results_warn_if_unfinished(model_files_named(&ready->files), ready->files.model, listener);
    ready->engine.stop = devices_host_count(ready->devices) == 1 ? ensemble->caller.stop : NULL;
    for (Split split = SPLIT_EVAL; ok && split < SPLIT_COUNT; split++) {
        SplitOutputs outputs = {0};
        bool is_wanted = ready->task->setup.wanted[split];
        ok = !is_wanted || evaluate_outputs(&ready->engine, ready->task, split, &outputs, error);
        if (ok && is_wanted) {
            split_outputs_average(&ensemble->means[split], &outputs, ensemble->first.task);
        }
        split_outputs_free(&outputs);
    }
    engine_close(&ready->engine);
    program_pool_trim(&ensemble->programs, PROGRAM_COUNT);
    hosts_free(&hosts);
    return ok;
}

static bool add_model(Ensemble *ensemble, size_t index, Error *error) {
    Options options = options_for(ensemble, index);
    event_note(ensemble->caller.listener, "Model %zu of %zu: %s", index + 1,
               json_array_size(ensemble->names), options.model_name_or_path);
    if (index == 0) {
        return add_outputs(ensemble, &ensemble->first, error);
    }
    Preparation ready = {.setup = ensemble->first.setup,
                         .shared = {ensemble->first.devices, &ensemble->programs, NULL}};
    ready.setup.options = &options;
    bool ok = preparation_open_devices(&ready, error) &&
              preparation_load(&ready, ensemble->kind, error) &&
              check_targets(ensemble, index, ready.task, error) &&
              add_outputs(ensemble, &ready, error);
    preparation_close(&ready);
    return ok;
}

static bool check_flags(const Ensemble *ensemble, Error *error) {
    const TaskSetup *setup = &ensemble->first.setup;
    const char *problem = setup->wanted[SPLIT_TRAIN] ? "training starts from one"
                          : !ensemble->kind->average ? "this task's predictions cannot be averaged"
                                                     : NULL;
    if (problem) {
        return FAIL_INPUT(
            error, "--model_name_or_path names %zu models, but %s; give one, such as %s",
            json_array_size(ensemble->names), problem, setup->options->model_name_or_path);
    }
    return (!setup->wanted[SPLIT_EVAL] || setup->options->validation_file ||
            FAIL_INPUT(error, "to evaluate several models, give --validation_file with rows that "
                              "none was trained on")) &&
           (input_files_can_be_reread(setup->options) ||
            FAIL_INPUT(error, "each model reads the data again, which a pipe does not allow; write "
                              "it to a file"));
}

static bool prepare(Ensemble *ensemble, Error *error) {
    Preparation *first = &ensemble->first;
    const char *folder = ensemble->options.output_dir;
    return preparation_refuse_plan_flags(first, ensemble->kind, error) &&
           preparation_check(first, ensemble->kind, error) && check_flags(ensemble, error) &&
           folder_check_writable(folder, error) && preparation_open_devices(first, error) &&
           preparation_load(first, ensemble->kind, error) && check_classes(ensemble, error) &&
           (devices_host(first->devices) != 0 || lock_take(&ensemble->lock, folder, error)) &&
           output_dir_open(&ensemble->output, first->task, first->files.tokenizer_folder.text,
                           error) &&
           overwrite_check(&ensemble->output, &(ResumePoint){0}, error);
}

static bool score_and_write(Ensemble *ensemble, Split split, json_t *results, Error *error) {
    const Task *task = ensemble->first.task;
    const char *folder = ensemble->lock.is_held ? ensemble->options.output_dir : NULL;
    Evaluator evaluator = {.task = task,
                           .metric = ensemble->caller.metric,
                           .gives_only_loss = ensemble->options.prediction_loss_only,
                           .newest = ensemble->means[split]};
    bool ok = (!folder || output_dir_begin(&ensemble->output, split, error)) &&
              evaluator_add_results(&evaluator, split, folder, results, error);
    ok = folder ? output_dir_end(&ensemble->output, split, NULL, ok, error) : ok;
    if (ok && folder && split == SPLIT_PREDICT) {
        event_note(task->setup.listener,
                   "Wrote the mean of the predictions to %s/predictions.jsonl", folder);
    }
    return ok;
}

bool run_ensemble(const TaskKind *kind, const Options *options, Caller caller, json_t *results,
                  Error *error) {
    Ensemble ensemble = {.kind = kind,
                         .caller = caller,
                         .names = model_list(options->model_name_or_path, error),
                         .options = *options,
                         .first = {.setup = {.options = &ensemble.options,
                                             .listener = caller.listener,
                                             .wants_metric_arrays = caller.metric.compute != NULL,
                                             .is_averaged = true},
                                   .shared.programs = &ensemble.programs},
                         .weights = hash_start(HASH_XXH3)};
    ensemble.options = options_for(&ensemble, 0);
    bool ok = ensemble.names && prepare(&ensemble, error);
    for (size_t i = 0; ok && i < json_array_size(ensemble.names); i++) {
        ok = add_model(&ensemble, i, error);
    }
    ok = hash_finish_after(stop_explain(ok, error), &ensemble.weights, &ensemble.output.model,
                           error);
    for (Split split = SPLIT_EVAL; split < SPLIT_COUNT; split++) {
        ok = ok && (!ensemble.first.task->setup.wanted[split] ||
                    score_and_write(&ensemble, split, results, error));
        split_outputs_free(&ensemble.means[split]);
    }
    output_dir_close(&ensemble.output);
    lock_release(&ensemble.lock);
    program_pool_trim(&ensemble.programs, 0);
    preparation_close(&ensemble.first);
    json_decref(ensemble.names);
    return ok;
}
