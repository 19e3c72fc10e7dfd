#include "run/run.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "checkpoint/result_files.h"
#include "plan/memory_estimate.h"
#include "program/hosts.h"
#include "run/settings.h"
#include "run/startup.h"
#include "run/train_and_save.h"
#include "train/evaluate.h"

static const char REPORT_FILE[] = "report.html"; /* which a listener writes */

static void describe_memory(const MemoryFit *fit) {
    const Plan *plan = fit->plan;
    Bytes text = {0};
    bytes_printf(&text, "%s%s", fit->is_counted ? "" : "at least ", memory_text(plan->peak).text);
    if (fit->limit < INT64_MAX) {
        bytes_printf(&text, " of %s", memory_text(fit->limit).text);
    }
    bytes_printf(&text, " (");
    memory_estimate_describe(plan, fit->fullest, plan->peak, &text);
    event_note(plan->inputs.listener, "Memory on each device: %s)", bytes_text(&text));
    bytes_free(&text);
}

static bool check_stop(Run *run, Error *error) {
    bool stops = run->stop->is_requested;
    if (!hosts_any(&run->hosts, &stops, error)) {
        return false;
    }
    if (stops) {
        error_set(error, ERROR_STOPPED, "stopped on request");
    }
    return !stops;
}

/* For a task that writes its answers to the validation split too. */
static json_t *evaluate_with_files(Run *run, size_t step, Error *error) {
    const Task *task = run->ready.task;
    SplitOutputs *outputs = &run->evaluator.newest;
    bool ok = evaluate_outputs(&run->ready.engine, task, SPLIT_EVAL, outputs, error) &&
              (!run->lock.is_held ||
               task->kind->write_split_files(task, SPLIT_EVAL,
                                             split_outputs_view(outputs, task, SPLIT_EVAL),
                                             task->setup.options->output_dir, error));
    return ok ? evaluator_score(&run->evaluator, SPLIT_EVAL, step, NULL, error) : NULL;
}

static json_t *find_scores(Run *run, Split split, const char *folder, Error *error) {
    const TrainingProgress *training = &run->training;
    bool writes_files = split == SPLIT_EVAL && run->ready.task->kind->write_split_files;
    if (split == SPLIT_EVAL && training->last_scores && !writes_files) {
        return json_incref(training->last_scores);
    }
    size_t step = run_final_step(run);
    json_t *scores = writes_files ? evaluate_with_files(run, step, error)
                                  : evaluate_split(&run->evaluator, split, step, folder, error);
    if (scores && split == SPLIT_EVAL && !training->last_scores) {
        double share = step > 0 ? (double)step / (double)training->totals.steps : 0;
        json_t *row =
            json_pack("{s:f, s:I}", "epoch", share * training->epoch, "step", (json_int_t)step);
        json_object_update(row, scores);
        event_send_new(run->ready.setup.listener, EVENT_EVALUATION, row);
    }
    return scores;
}

static bool score_and_write(Run *run, Split split, const char *folder, Error *error) {
    bool writes = run->lock.is_held;
    json_t *scores = !writes || output_dir_begin(&run->output, split, error)
                         ? find_scores(run, split, folder, error)
                         : NULL;
    const Task *task = run->ready.task;
    bool ok = scores && run_add_results(run, split, scores, error) &&
              (!run->fold || !writes ||
               split_outputs_write(&run->evaluator.newest, task, split,
                                   task->setup.options->output_dir, error));
    json_decref(scores);
    return writes ? output_dir_end(&run->output, split, NULL, ok, error) : ok;
}

static bool evaluate(Run *run, Split split, Error *error) {
    Preparation *ready = &run->ready;
    const char *folder =
        run->lock.is_held && split == SPLIT_PREDICT ? ready->setup.options->output_dir : NULL;
    bool is_alone =
        devices_host_count(ready->devices) == 1; /* or the others would have to repeat it too */
    ready->engine.stop = is_alone ? run->stop : NULL;
    bool ok = false;
    do {
        ok = check_stop(run, error) && score_and_write(run, split, folder, error);
    } while (!ok && is_alone && run_make_room(run, error));
    if (ok && folder) {
        event_note(ready->setup.listener, "Wrote the predictions to %s/predictions.jsonl", folder);
    }
    if (ok) {
        status_send(&run->status);
    } else if (run->digests && (error->kind == ERROR_STOPPED || run->evaluator.metric_has_failed)) {
        Error cause = *error;
        error_set(error, cause.kind,
                  "%.1500s; the trained model is saved in %s, and the same run does what is left",
                  cause.message, ready->setup.options->output_dir);
    }
    return ok;
}

static bool write_last_files(Run *run, bool writes_stats, Error *error) {
    const Preparation *ready = &run->ready;
    return (!writes_stats || (output_dir_claim(&run->output, RUN_STATS_FILE, error) &&
                              results_write_run_stats(&ready->engine, &ready->plan, &run->training,
                                                      run->checkpoints.output_dir, error))) &&
           (!run->digests || run_save_stage(run, STAGE_FINISHED, error));
}

static bool perform(Run *run, Error *error) {
    Preparation *ready = &run->ready;
    const bool *wanted = ready->task->setup.wanted;
    run->is_planned = fit_memory_by_compiling(&ready->fit, error);
    if (!run->is_planned || !stop_check(error)) {
        return false;
    }
    describe_memory(&ready->fit);
    /* A run that only uses a model does not replace the report and statistics of its training. */
    bool reports =
        run->lock.is_held && (wanted[SPLIT_TRAIN] || run->start.kind == RESUME_EVALUATION ||
                              !resume_finds_training(ready->setup.options->output_dir));
    run->evaluator.task = ready->task;
    run->evaluator.examines = reports;
    if (reports && !wanted[SPLIT_TRAIN]) {
        status_open(&run->status);
    }
    bool ok = preparation_agree_on_plan(ready, &run->hosts, error) &&
              (!wanted[SPLIT_TRAIN] || train_and_save(run, error));
    if (run->training.is_interrupted) {
        return ok;
    }
    for (Split split = SPLIT_EVAL; ok && split < SPLIT_COUNT; split++) {
        ok = !wanted[split] || evaluate(run, split, error);
    }
    bool has_stats = run->start.kind == RESUME_EVALUATION; /* from the run that did the training */
    while (ok && !write_last_files(run, reports && !has_stats, error)) {
        ok = run_make_room(run, error);
    }
    return ok;
}

/* Zero if there is none. */
static struct timespec report_time(const Options *options) {
    Path path;
    struct stat status;
    return path_format(&path, &(Error){0}, "%s/%s", options->output_dir, REPORT_FILE) &&
                   stat(path.text, &status) == 0
               ? status.st_mtim
               : (struct timespec){0};
}

/* The report of a run that only scores a model shows nothing but those scores, and goes with them.
 */
static void attach_report(Run *run, struct timespec earlier) {
    struct timespec now = report_time(run->ready.setup.options);
    if (run->status.is_open && !run->training.history &&
        (now.tv_sec != earlier.tv_sec || now.tv_nsec != earlier.tv_nsec)) {
        output_dir_attach(&run->output,
                          json_object_get(run->results, "predict_loss") ? SPLIT_PREDICT
                                                                        : SPLIT_EVAL,
                          REPORT_FILE);
    }
}

/* For a device that runs out of memory though the plan should fit. */
static void advise_on_memory(const Plan *plan, Error *error) {
    Error cause = *error;
    int64_t expected = plan->peak > 0 ? plan->peak : memory_estimate_state(plan, PROGRAM_STEP);
    error_set(error, ERROR_FULL,
              "%.400s. The plan expected %s to be free on each device; stop other programs that "
              "use it, give a lower --memory_limit, or lower --per_device_train_batch_size and "
              "--per_device_eval_batch_size",
              cause.message, memory_text(expected).text);
}

bool run_model(const TaskKind *kind, const Options *options, Caller caller, FoldRun *fold,
               json_t *results, Error *error) {
    Run run = {.ready.setup = {.options = options,
                               .listener = caller.listener,
                               .wants_metric_arrays = caller.metric.compute != NULL},
               .checkpoints = settings_for_checkpoints(options, caller.listener),
               .stop = caller.stop,
               .fold = fold,
               .deadline = fold ? fold->deadline : clock_seconds() + options->max_time,
               .results = results,
               .evaluator = {.engine = &run.ready.engine,
                             .hosts = &run.hosts,
                             .metric = caller.metric,
                             .gives_only_loss = options->prediction_loss_only},
               .status = {.ready = &run.ready,
                          .training = &run.training,
                          .evaluator = &run.evaluator,
                          .results = results,
                          .start = clock_seconds()}};
    if (fold) {
        run.ready.shared = fold->shared;
        run.ready.setup.fold = fold->index;
    }
    bool ok = stop_explain(startup_prepare(&run, kind, error), error);
    struct timespec earlier_report = report_time(options);
    ok = ok && (run.start.kind == RESUME_FINISHED || perform(&run, error));
    if (!ok && error->kind == ERROR_FULL && run.is_planned) {
        advise_on_memory(&run.ready.plan, error);
    }
    status_close(&run.status, ok ? NULL : error);
    attach_report(&run, earlier_report);
    output_dir_close(&run.output);
    if (fold) {
        fold->is_interrupted = run.training.is_interrupted;
        fold->stats->compile_seconds += run.ready.engine.stats.compile_seconds;
        fold->stats->load_seconds += run.ready.engine.stats.load_seconds;
    }
    evaluator_free(&run.evaluator);
    training_free(&run.training);
    resume_free(&run.start);
    json_decref(run.fingerprint);
    json_decref(run.digests);
    hosts_free(&run.hosts);
    lock_release(&run.lock);
    pretrained_close(run.pretrained);
    preparation_close(&run.ready);
    model_close(run.resumed);
    return ok;
}
