#include "run/train_and_save.h"

#include "base/clock.h"
#include "base/json.h"
#include "checkpoint/folders.h"
#include "checkpoint/result_files.h"
#include "checkpoint/rotation.h"
#include "run/settings.h"
#include "run/unused_flags.h"

static bool find_whole(const char *output_dir, size_t step, Path *folder, Error *error) {
    SavedState state = {0};
    bool ok = checkpoint_find(output_dir, step, folder, error) &&
              resume_verify(folder->text, &state, error);
    state_free(&state);
    return ok;
}

/* In output_dir, or else beside the checkpoint that the run was told to go on from. */
static bool find_best(const Run *run, Path *folder, Error *error) {
    const Options *options = run->ready.setup.options;
    size_t step = run->training.best.saved_step;
    Error ignored;
    Path beside;
    return find_whole(options->output_dir, step, folder, error) ||
           (options->resume_from_checkpoint &&
            path_format(&beside, &ignored, "%s/..", options->resume_from_checkpoint) &&
            find_whole(beside.text, step, folder, &ignored));
}

/* If the best checkpoint is gone, it is better to learn that now than after the training. */
static bool check_best(Run *run, Error *error) {
    Best *best = &run->training.best;
    Path folder;
    bool is_verified = best->saved_step == run->training.totals.steps &&
                       !run->checkpoints.resume_from; /* by resume_find */
    if (best->saved_step == 0 || is_verified || find_best(run, &folder, error)) {
        return true;
    }
    if (error->kind == ERROR_INPUT) {
        event_warning(run->ready.setup.listener,
                      "the best model so far, of update %zu, is lost (%s); the search starts anew",
                      best->saved_step, error->message);
        *best = (Best){0};
    }
    return error->kind == ERROR_INPUT;
}

/* After a failure the progress is still restored, but with an empty history. */
static bool restore_progress(Run *run, Error *error) {
    const ResumePoint *start = &run->start;
    Path path;
    json_t *trainer_state = path_format(&path, error, "%s/trainer_state.json", start->folder.text)
                                ? json_read_object(path.text, error)
                                : NULL;
    json_decref(run->training.history);
    run->training = start->state.training;
    run->training.history = json_array();
    json_array_extend(run->training.history, json_object_get(trainer_state, "log_history"));
    json_decref(trainer_state);
    return trainer_state && (run->training.history || FAIL_MEMORY(error));
}

void run_restore_progress(Run *run) {
    Error ignored; /* only the report needs the history */
    (void)restore_progress(run, &ignored);
    run->digests = json_incref(run->start.state.digests);
    run->status.is_saved = true;
}

size_t run_final_step(const Run *run) {
    Best best = run->training.best;
    bool is_best = run->ready.setup.options->load_best_model_at_end && best.saved_step > 0 &&
                   best.step != run->training.totals.steps && !run->training.is_interrupted;
    return is_best ? best.saved_step : run->training.totals.steps;
}

static bool resume(Run *run, Error *error) {
    const ResumePoint *start = &run->start;
    if (!restore_progress(run, error)) {
        return false;
    }
    size_t step = run->training.totals.steps;
    if (step > run->ready.plan.steps) {
        return FAIL_INPUT(
            error,
            "%s is past the %zu updates of this run; raise --max_steps or --num_train_epochs",
            start->folder.text, run->ready.plan.steps);
    }
    event_note(run->ready.setup.listener, "Resuming from %s, after update %zu of %zu",
               start->folder.text, step, run->ready.plan.steps);
    return check_best(run, error) &&
           saver_restore_optimizer(&run->ready.engine, &start->state, start->folder.text, error);
}

static bool begin(Run *run, Error *error) {
    Preparation *ready = &run->ready;
    ready->files.model->trained_length = (int64_t)ready->setup.max_length;
    run->training.history = json_array();
    bool ok = run->training.history || FAIL_MEMORY(error);
    for (ProgramKind kind = 0; ok && kind < PROGRAM_COUNT; kind++) {
        ok = !plan_needs(&ready->plan, kind) || !program_trains(kind) ||
             engine_prepare(&ready->engine, kind, error);
    }
    bool resumes = run->start.kind == RESUME_TRAINING;
    return ok && (!resumes || resume(run, error)) &&
           (!run->fold || run->fold->before_training(run->fold->context, error)) &&
           (!run->lock.is_held || resume_clear_output(&run->start, &run->checkpoints, error));
}

static bool load_best(Run *run, Error *error) {
    const TaskSetup *setup = &run->ready.setup;
    TrainingProgress *training = &run->training;
    size_t step = training->best.saved_step;
    if (!setup->options->load_best_model_at_end || training->best.step == training->totals.steps) {
        return true;
    }
    if (step == 0) {
        event_warning(setup->listener, "no checkpoint has a score, so the last model is kept");
        return true;
    }
    Path path;
    bool ok = find_best(run, &path, error) &&
              path_format(&path, error, "%s/%s", path.text, model_weights_file(setup->model)) &&
              snapshot_restore(&run->ready.engine, SNAPSHOT_WEIGHTS, path.text, error);
    if (!ok) {
        error_prefix(error, "cannot load the best model, of update %zu: ", step);
        return false;
    }
    event_note(setup->listener, "Going back to the best model, of update %zu", step);
    json_decref(training->last_scores);
    training->last_scores = NULL;
    return true;
}

bool run_make_room(const Run *run, const Error *failure) {
    const TaskSetup *setup = &run->ready.setup;
    const char *folder = setup->options->output_dir;
    size_t best = run->training.best.saved_step;
    Bytes removed = {0};
    bool made = run->lock.is_held && run->digests &&
                rotation_make_room(folder, run->training.totals.steps, (size_t[]){best, best},
                                   failure, &removed);
    rotation_report_room(setup->listener, folder, &removed);
    return made;
}

bool run_save_stage(const Run *run, Stage stage, Error *error) {
    const char *folder = run->ready.setup.options->output_dir;
    SavedState state = {.stage = stage,
                        .training = run->training,
                        .fingerprint = run->fingerprint,
                        .digests = run->digests};
    return !run->lock.is_held || (state_write(&state, folder, error) && folder_sync(folder, error));
}

bool run_add_results(const Run *run, Split split, json_t *values, Error *error) {
    SplitResults results = {split_name(split), run->ready.task->samples[split], run->training.epoch,
                            values};
    return results_add(results, run->results,
                       run->lock.is_held ? run->checkpoints.output_dir : NULL, error);
}

static bool write_model(Run *run, const Saver *saver, Snapshot *model, Error *error) {
    const Preparation *ready = &run->ready;
    const char *folder = ready->setup.options->output_dir;
    const TrainingProgress *training = &run->training;
    if (!lock_check(&run->lock, error)) {
        return false;
    }
    bool ok = output_dir_begin(&run->output, SPLIT_TRAIN, error);
    if (ok && !run->status.is_saved) {
        double start = clock_seconds();
        ok = run->status.is_saved =
            saver_write_model(saver, model, run_final_step(run), run->digests, error);
        run->training.saving_seconds += clock_seconds() - start;
    }
    ok = ok && run_add_results(run, SPLIT_TRAIN, training->results, error) &&
         results_write_trainer_state(&ready->plan, training, folder, folder, error) &&
         results_write_run_stats(&ready->engine, &ready->plan, training, folder, error);
    return output_dir_end(&run->output, SPLIT_TRAIN, run->digests, ok, error) &&
           (training->is_interrupted || run_save_stage(run, STAGE_TRAINED, error));
}

static bool save(Run *run, const Saver *saver, Error *error) {
    const Preparation *ready = &run->ready;
    run->digests = json_object();
    Snapshot model;
    bool ok = saver_take_model(saver, &model, error);
    while (ok && run->lock.is_held && !write_model(run, saver, &model, error)) {
        ok = run_make_room(run, error);
    }
    snapshot_free(&model);
    if (ok && run->lock.is_held) {
        event_note(ready->setup.listener, "Saved the %s in %s",
                   ready->setup.model->adapter && !run->checkpoints.merges ? "adapter" : "model",
                   ready->setup.options->output_dir);
    }
    return ok &&
           (run->lock.is_held || run_add_results(run, SPLIT_TRAIN, run->training.results, error));
}

static bool fail_stopped(const Run *run, Error *error) {
    size_t step = run->training.totals.steps;
    if (step == 0) {
        error_set(error, ERROR_STOPPED, "stopped before the first update");
    } else {
        error_set(error, ERROR_STOPPED,
                  "stopped after update %zu of %zu, which is saved in %s; the same command goes on "
                  "from there",
                  step, run->ready.plan.steps, run->ready.setup.options->output_dir);
    }
    return false;
}

bool run_write_config(const void *context, bool merged, const char *folder, Error *error) {
    const Task *task = context;
    return model_save_config(task->setup.model, merged, folder, error) &&
           tokenizer_save(task->setup.tokenizer, folder, error) &&
           (!task->kind->save || task->kind->save(task, folder, error));
}

static void send_status(void *status) {
    status_send(status);
}

bool train_and_save(Run *run, Error *error) {
    Preparation *ready = &run->ready;
    const Options *options = ready->setup.options;
    TrainSettings settings = {.best = settings_for_best(options),
                              .stop = run->stop,
                              .deadline = run->deadline,
                              .after_log = {send_status, &run->status}};
    Saver saver = {.settings = &run->checkpoints,
                   .config = {run_write_config, ready->task},
                   .engine = &ready->engine,
                   .plan = &ready->plan,
                   .hosts = &run->hosts,
                   .lock = &run->lock,
                   .fingerprint = run->fingerprint};
    if (!begin(run, error)) {
        return false;
    }
    if (run->lock.is_held) {
        status_open(&run->status);
    }
    run->stop->is_heeded = true;
    unused_flags_report(&ready->setup, &ready->plan);
    bool ok = loop_train(&run->training, &settings, &run->evaluator, &saver, error);
    engine_release(&ready->engine, STATE_OPTIMIZER);
    engine_release(&ready->engine, STATE_SUMS);
    engine_release(&ready->engine, STATE_SCALE);
    engine_release(&ready->engine, STATE_UNAVERAGED);
    if (!run->training.is_interrupted) {
        ok = ok && load_best(run, error) && save(run, &saver, error);
    } else if (!run->stop->is_requested &&
               !path_is_same(options->model_name_or_path, options->output_dir)) {
        /* The starting weights are never replaced here, as resuming compares their digest. */
        ok = ok && save(run, &saver, error);
    }
    run->stop->is_heeded = false;
    if (ok && run->status.is_saved) {
        status_send(&run->status);
    }
    if (ok && run->stop->is_requested && run->training.is_interrupted) {
        return fail_stopped(run, error);
    }
    if (ok && run->training.is_interrupted) {
        event_warning(ready->setup.listener,
                      "stopped after update %zu of %zu, as %s; the same command goes on from there",
                      run->training.totals.steps, ready->plan.steps,
                      options->max_time > 0 ? "--max_time has run out" : "another host asked to");
    }
    return ok;
}
