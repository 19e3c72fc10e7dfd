#include "run/startup.h"

#include <stdlib.h>

#include "checkpoint/fingerprint.h"
#include "checkpoint/result_files.h"
#include "run/input_files.h"
#include "run/load_weights.h"
#include "run/overwrite_check.h"
#include "run/settings.h"

/* Hosts that differ would hang, or learn from the wrong examples. */
static bool agree_on_start(Run *run, Error *error) {
    const Options *options = run->ready.setup.options;
    Bytes run_text = {0};
    Bytes folder_text = {0};
    char *fingerprint = json_dumps(run->fingerprint, JSON_SORT_KEYS);
    bytes_printf(&run_text, "%s %s %a %a %d %s %a %d", fingerprint ? fingerprint : "",
                 options->eval_strategy, options->eval_steps, options->eval_delay,
                 options->eval_on_start, options->save_strategy, options->save_steps,
                 options->save_only_model);
    /* These decide when the hosts exchange requests and scores. */
    bytes_printf(&run_text, " %s %a %d %d %d", options->logging_strategy, options->logging_steps,
                 options->logging_first_step, options->prediction_loss_only,
                 run->ready.setup.wants_metric_arrays);
    free(fingerprint);
    bool ok = hosts_agree(&run->hosts, &run_text,
                          "the hosts differ in their flags, data or model; run the same command on "
                          "the same files on every host",
                          error);
    bytes_printf(&folder_text, "%d %zu", run->start.kind, run->start.state.training.totals.steps);
    if (options->load_best_model_at_end) {
        lock_read_owner(options->output_dir, &folder_text);
    }
    ok = ok && hosts_agree(&run->hosts, &folder_text,
                           "the hosts do not see the same --output_dir; to resume, or to end with "
                           "the best model, it must be a folder that they share",
                           error);
    bytes_free(&run_text);
    bytes_free(&folder_text);
    return ok;
}

/* Locks output_dir, and looks for an earlier run in it. */
static bool open_folder(Run *run, Error *error) {
    const TaskSetup *setup = &run->ready.setup;
    return (devices_host(run->ready.devices) != 0 ||
            lock_take(&run->lock, setup->options->output_dir, error)) &&
           (!setup->wanted[SPLIT_TRAIN] || resume_find(&run->start, &run->checkpoints, error));
}

static bool digest_model(Run *run, const Pretrained *pretrained, Error *error) {
    Digest digest;
    if (!pretrained_digest(pretrained, &digest, error)) {
        return false;
    }
    if (run->fingerprint) {
        fingerprint_set_weights(run->fingerprint, digest);
    }
    if (!run->ready.setup.wanted[SPLIT_TRAIN]) {
        run->output.model = digest;
    }
    return true;
}

/* The weight files can still change the model's head, so they are opened before it is planned. */
static Pretrained *read_inputs(Run *run, const TaskKind *kind, Error *error) {
    Preparation *ready = &run->ready;
    const Options *options = ready->setup.options;
    bool trains = ready->setup.wanted[SPLIT_TRAIN];
    bool begins_again = run->start.kind == RESUME_NONE && run->start.unresumable;
    PretrainedPolicy policy = {.may_start_head = trains,
                               .may_resize_body = trains && options->ignore_mismatched_sizes,
                               .is_resumed = run->resumed && !begins_again,
                               .is_config_overridden = options->config_overrides != NULL,
                               .seed = (uint64_t)options->seed,
                               .listener = ready->setup.listener};
    ready->setup.resumed = run->resumed;
    return preparation_load(ready, kind, error)
               ? pretrained_open(ready->files.model, ready->files.repo, policy, error)
               : NULL;
}

static json_t *make_fingerprint(const Preparation *ready, const Pretrained *pretrained,
                                Error *error) {
    const Task *task = ready->task;
    const Options *options = ready->setup.options;
    BatchSize batch = settings_for_plan(options).batch;
    FingerprintParts parts = {.task = task->kind->name,
                              .model = task->setup.model,
                              .pretrained = pretrained,
                              .global_batch =
                                  plan_global_batch(batch, (size_t)devices_count(ready->devices)),
                              .batch_of_a_device = batch.per_device * batch.accumulation,
                              .training_flags = options_record(options, ROLE_TRAINING),
                              .scoring_flags = options_record(options, ROLE_SCORING),
                              .resumed_from = options->resume_from_checkpoint};
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        parts.datasets[split] = task->setup.wanted[split] ? &task->datasets[split] : NULL;
    }
    json_t *fingerprint = fingerprint_make(&parts, error);
    json_decref(parts.training_flags);
    json_decref(parts.scoring_flags);
    return fingerprint;
}

/* With nothing to compare, the weights are digested later, as they are loaded. */
static bool choose_start(Run *run, const Pretrained *pretrained, Error *error) {
    Preparation *ready = &run->ready;
    const TaskSetup *setup = &ready->task->setup;
    bool has_other_hosts = devices_host_count(ready->devices) > 1;
    if (!setup->wanted[SPLIT_TRAIN] && !has_other_hosts) {
        return true;
    }
    json_decref(run->fingerprint);
    run->fingerprint = make_fingerprint(ready, pretrained, error);
    bool is_compared = has_other_hosts || resume_compares(&run->start, &run->checkpoints);
    return run->fingerprint && (!is_compared || digest_model(run, pretrained, error)) &&
           (!setup->wanted[SPLIT_TRAIN] ||
            resume_choose(&run->start, &run->checkpoints, run->fingerprint, error));
}

/* The earlier run has turned out to be another one, so its choices do not apply. */
static bool forget_resumed(Run *run, Error *error) {
    const TaskSetup *setup = &run->ready.setup;
    preparation_unload(&run->ready);
    model_close(run->resumed);
    run->resumed = NULL;
    if (!input_files_can_be_reread(setup->options)) {
        return FAIL_INPUT(error,
                          "%s holds another run, and replacing it means reading the data again, "
                          "which a pipe does not allow; add --restart",
                          setup->options->output_dir);
    }
    event_note(setup->listener, "Reading the data again, without the earlier run's settings");
    return true;
}

/* Whether an earlier run is this one shows only in the examples, and those depend on the length and
 * labels that it chose. So the data is first read with its choices. Close `*pretrained` even after
 * a failure. */
static bool read_and_choose(Run *run, const TaskKind *kind, Pretrained **pretrained, Error *error) {
    const Options *options = run->ready.setup.options;
    bool has_folder = path_is_folder(options->output_dir); /* bad input should leave none behind */
    if (has_folder && !open_folder(run, error)) {
        return false;
    }
    if (run->ready.setup.wanted[SPLIT_TRAIN]) {
        json_t *flags = options_record(options, ROLE_TRAINING);
        run->resumed = resume_open_earlier_model(&run->start, &run->checkpoints, kind->name, flags);
        json_decref(flags);
    }
    *pretrained = read_inputs(run, kind, error);
    if (!*pretrained && run->resumed && error->kind == ERROR_INPUT &&
        input_files_can_be_reread(options) && forget_resumed(run, error)) {
        *pretrained = read_inputs(run, kind, error);
    }
    if (!*pretrained || (!has_folder && !open_folder(run, error)) ||
        !choose_start(run, *pretrained, error)) {
        return false;
    }
    if (!run->resumed || resume_continues(&run->start)) {
        return true;
    }
    pretrained_close(*pretrained);
    *pretrained = forget_resumed(run, error) ? read_inputs(run, kind, error) : NULL;
    return *pretrained && choose_start(run, *pretrained, error);
}

static bool check_outputs(Run *run, Error *error) {
    const Preparation *ready = &run->ready;
    if (!output_dir_open(&run->output, ready->task, ready->files.tokenizer_folder.text, error)) {
        return false;
    }
    if (run->start.kind == RESUME_FINISHED && !output_dir_is_current(&run->output)) {
        run->start.kind = RESUME_EVALUATION;
    }
    return run->start.kind == RESUME_FINISHED || overwrite_check(&run->output, &run->start, error);
}

static void take_start(Run *run) {
    TaskSetup *setup = &run->ready.task->setup;
    resume_warn_of_limits(&run->start, &run->checkpoints);
    if (!setup->wanted[SPLIT_TRAIN]) {
        results_warn_if_unfinished(model_files_named(&run->ready.files), setup->model,
                                   setup->listener);
    }
    if (run->start.kind != RESUME_NONE) {
        fingerprint_take_batch(run->fingerprint, run->start.state.fingerprint);
        setup->global_batch = fingerprint_global_batch(run->fingerprint);
    }
    if (run->start.kind >= RESUME_EVALUATION) {
        setup->wanted[SPLIT_TRAIN] = false;
        run_restore_progress(run);
        for (Split split = 0; split < SPLIT_COUNT; split++) {
            if (split == SPLIT_TRAIN ||
                (setup->wanted[split] && run->start.kind == RESUME_FINISHED)) {
                results_read(setup->options->output_dir, split_name(split), run->results);
            }
        }
        event_note(setup->listener, "%s holds this run, %s; --restart would train it again",
                   setup->options->output_dir,
                   run->start.kind == RESUME_FINISHED ? "finished" : "with its training finished");
    }
}

/* A trained model that is whole owes nothing more to the files that its run started with. */
static bool forget_start(Run *run, Error *error) {
    if (run->start.kind != RESUME_EVALUATION ||
        !json_object_get(run->start.state.digests, MODEL_FILE)) {
        return true;
    }
    pretrained_close(run->pretrained);
    run->pretrained = NULL;
    return model_forget_start(run->ready.files.model, error);
}

static bool plan_and_load(Run *run, Error *error) {
    Preparation *ready = &run->ready;
    bool is_fresh = run->start.kind == RESUME_NONE;
    Path saved;
    run->is_planned = forget_start(run, error) && preparation_plan(ready, error);
    ready->engine.pretrained = run->pretrained;
    return run->is_planned &&
           (is_fresh || path_format(&saved, error, "%s/%s", run->start.folder.text,
                                    model_weights_file(ready->files.model))) &&
           load_weights(&ready->engine, &ready->plan, run->pretrained, is_fresh ? NULL : saved.text,
                        error) &&
           (!run->pretrained || digest_model(run, run->pretrained, error));
}

bool startup_prepare(Run *run, const TaskKind *kind, Error *error) {
    Preparation *ready = &run->ready;
    const Options *options = ready->setup.options;
    if (!preparation_refuse_plan_flags(ready, kind, error) ||
        !preparation_check(ready, kind, error) ||
        !folder_check_writable(options->output_dir, error) ||
        !preparation_open_devices(ready, error)) {
        return false;
    }
    if (devices_host_count(ready->devices) > 1) {
        stop_watch(NULL); /* a host that left on its own would leave the others waiting */
    }
    run->hosts = (Hosts){.devices = ready->devices, .listener = ready->setup.listener};
    bool ok = stop_check(error) && read_and_choose(run, kind, &run->pretrained, error) &&
              check_outputs(run, error) && agree_on_start(run, error);
    if (ok) {
        take_start(run);
        ok = run->start.kind == RESUME_FINISHED || plan_and_load(run, error);
    }
    return ok;
}
