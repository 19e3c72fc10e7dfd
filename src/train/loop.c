#include "train/loop.h"

#include <math.h>

#include "base/clock.h"
#include "program/hosts.h"
#include "train/advice.h"
#include "train/best.h"
#include "train/intervals.h"
#include "train/log.h"
#include "train/stall.h"
#include "train/updates.h"

typedef struct {
    TrainingProgress *training;
    Updater updater;
    Evaluator *evaluator;
    Logger logger;
    RunStatus *status;
    StallWatch watch;
    const Options *options;
    Listener listener;
    size_t per_epoch;
    size_t first_step;
    Saver *saver;
    Limits limits;
    bool is_told_to_end;
    /* On their clocks, as if the run had never been interrupted. */
    double steps_start;
    double run_start;
    double last_save;
    /* Of this process alone. */
    double earlier_step_seconds;
    double busy_start;
} Loop;

/* A clock that stands still while programs are compiled or loaded. */
static double running_clock(const Loop *loop) {
    const ProgramStats *stats = &loop->updater.engine->stats;
    return clock_seconds() - stats->compile_seconds - stats->load_seconds;
}

static double step_seconds(const Loop *loop) {
    return fmax(running_clock(loop) - loop->steps_start, 1e-9);
}

/* Time that does not belong to the steps. */
typedef struct {
    double start;
    double busy_seconds;
} Pause;

static Pause pause_steps(const Loop *loop) {
    return (Pause){running_clock(loop), devices_busy_seconds(loop->updater.engine->devices)};
}

/* Returns the pause's length. */
static double resume_steps(Loop *loop, Pause pause) {
    Pause end = pause_steps(loop);
    loop->steps_start += end.start - pause.start;
    loop->busy_start += end.busy_seconds - pause.busy_seconds;
    return end.start - pause.start;
}

static double host_wait_share(const Loop *loop) {
    double busy = devices_busy_seconds(loop->updater.engine->devices) - loop->busy_start;
    return fmax(1 - busy / (step_seconds(loop) - loop->earlier_step_seconds), 0);
}

/* Brings the run's state up to date with the loop's. */
static const TrainingProgress *update_progress(Loop *loop) {
    TrainingProgress *training = loop->training;
    training->totals = loop->updater.totals;
    training->epoch = (double)training->totals.steps / (double)loop->per_epoch;
    training->step_seconds = step_seconds(loop);
    training->runtime = clock_seconds() - loop->run_start;
    training->has_timed_devices = training->totals.steps > loop->first_step;
    training->host_wait_share = training->has_timed_devices ? host_wait_share(loop) : 0;
    return training;
}

static bool settle(Loop *loop, Error *error) {
    bool ok = updater_settle(&loop->updater, error);
    if (ok) {
        log_finished_update(&loop->logger, step_seconds(loop));
    }
    return ok;
}

static bool evaluate(Loop *loop, bool *is_best, Error *error) {
    TrainingProgress *training = loop->training;
    const Plan *plan = loop->updater.plan;
    size_t step = loop->updater.totals.steps;
    Pause pause = pause_steps(loop);
    json_t *scores = evaluate_split(loop->evaluator, SPLIT_EVAL, step, NULL, error);
    resume_steps(loop, pause);
    if (!scores) {
        return false;
    }
    training->last_scores = scores;
    training->evaluation_is_due = false;
    *is_best = step > 0 && best_update(&training->best, &plan->spec.task->setup, step, scores);
    bool ok = log_scores(&loop->logger, scores, error);
    const json_t *loss = json_object_get(scores, "eval_loss");
    if (json_is_number(loss)) {
        stall_check_loss(&loop->watch, loop->updater.totals, json_number_value(loss));
    }
    return ok;
}

static bool has_ended(const Loop *loop) {
    return loop->updater.totals.steps >= loop->updater.plan->steps || loop->is_told_to_end ||
           best_stops_early(loop->training->best, loop->options);
}

static bool has_other_hosts(const Loop *loop) {
    return devices_host_count(loop->updater.engine->devices) > 1;
}

/* Clocks and signals differ between hosts, so several act only on what they have all heard. */
static Requests collect_requests(Loop *loop) {
    double now = clock_seconds();
    double interval = loop->options->save_every;
    loop->updater.own =
        (Requests){.save = interval > 0 && now - loop->last_save >= interval,
                   .stop = now >= loop->limits.deadline || loop->limits.request->is_requested};
    return has_other_hosts(loop) ? loop->updater.received : loop->updater.own;
}

/* Several hosts ask each other only after a log or an evaluation, where they all wait anyway. */
static bool hear_callbacks(Loop *loop, bool has_reported, Error *error) {
    if (has_other_hosts(loop) && !has_reported) {
        return true;
    }
    loop->is_told_to_end = loop->limits.request->ends_training;
    return hosts_any(loop->evaluator->hosts, &loop->is_told_to_end, error) &&
           (!loop->is_told_to_end || settle(loop, error));
}

static bool save(Loop *loop, Stage stage, bool waits, bool *is_saved, Error *error) {
    Pause pause = pause_steps(loop);
    bool ok = saver_save(loop->saver, update_progress(loop), stage, waits, is_saved, error);
    loop->status->saving_seconds += resume_steps(loop, pause);
    if (stage != STAGE_WEIGHTS_ONLY) {
        loop->last_save = clock_seconds();
        loop->updater.own.save = loop->updater.received.save = false;
    }
    return ok;
}

static bool save_best(Loop *loop, Stage stage, Error *error) {
    Best *best = &loop->training->best;
    size_t earlier = best->saved_step;
    best->saved_step = best->step;
    bool is_saved = false;
    if (!save(loop, stage, true, &is_saved, error)) {
        return false;
    }
    best->saved_step = is_saved ? best->step : earlier;
    return is_saved || !has_other_hosts(loop) ||
           FAIL_RUN(error, "the other hosts count on that checkpoint; make room and run again");
}

/* The evaluation and the checkpoint that the last update calls for. */
static bool review(Loop *loop, bool is_time_to_save, Error *error) {
    size_t step = loop->updater.totals.steps;
    bool is_resumed_here = step == loop->first_step;
    bool is_best = false;
    if (loop->training->evaluation_is_due && !evaluate(loop, &is_best, error)) {
        return false;
    }
    /* It must not take the place of one of this very update that can be resumed. */
    bool is_light = loop->options->save_only_model && !is_time_to_save && !is_resumed_here;
    Stage stage = is_light ? STAGE_WEIGHTS_ONLY : STAGE_CHECKPOINT;
    if (is_best) {
        return save_best(loop, stage, error);
    }
    bool is_scheduled = interval_saves(loop->updater.plan, step, has_ended(loop));
    bool is_saved = false;
    /* Weights whose gradient is not finite are not worth going back to. */
    return !(is_scheduled || is_time_to_save) || loop->updater.totals.failures_in_a_row > 0 ||
           save(loop, is_scheduled ? stage : STAGE_SAFETY, has_ended(loop), &is_saved, error);
}

static bool take_step(Loop *loop, Error *error) {
    Totals before = loop->updater.totals;
    json_decref(loop->training->last_scores);
    loop->training->last_scores = NULL;
    if (!updater_advance(&loop->updater, error)) {
        return false;
    }
    log_finished_update(&loop->logger, step_seconds(loop));
    size_t step = loop->updater.totals.steps;
    bool logs = interval_logs(loop->updater.plan, step);
    bool is_time_to_save = collect_requests(loop).save;
    bool evaluates = loop->training->evaluation_is_due =
        interval_evaluates(loop->updater.plan, step);
    bool watches = stall_weights_are_due(&loop->watch, loop->updater.totals);
    bool waits = logs || evaluates || watches || is_time_to_save ||
                 interval_saves(loop->updater.plan, step, has_ended(loop)) || has_ended(loop);
    if (waits && !settle(loop, error)) {
        return false;
    }
    if (waits || before.steps > 0) {
        log_progress(&loop->logger, waits ? loop->updater.totals : before, step_seconds(loop));
    }
    saver_poll(loop->saver, update_progress(loop));
    return (!logs || log_loss(&loop->logger, error)) &&
           (!watches ||
            stall_check_weights(&loop->watch, loop->updater.engine, loop->updater.totals, error)) &&
           review(loop, is_time_to_save, error) && hear_callbacks(loop, logs || evaluates, error);
}

static bool interrupt(Loop *loop, Error *error) {
    loop->training->is_interrupted = true;
    if (!settle(loop, error)) {
        return false;
    }
    size_t step = loop->updater.totals.steps;
    saver_wait(loop->saver);
    bool is_saved = step == 0 || (loop->saver->saved_step == step && !has_other_hosts(loop));
    return (is_saved || save(loop, STAGE_SAFETY, true, &is_saved, error)) &&
           (is_saved ||
            FAIL_RUN(error, "stopped after update %zu, which could not be saved", step));
}

/* The evaluation is still due in the checkpoint, so a resumed run begins with it. */
static bool save_after_failure(Loop *loop, Error *error) {
    Error cause = *error;
    size_t step = loop->updater.totals.steps;
    if (step > 0 && interrupt(loop, error)) {
        error_set(error, cause.kind,
                  "%.1500s; update %zu is saved in %s, and the run can go on from there",
                  cause.message, step, loop->options->output_dir);
    } else if (step > 0) {
        error_prefix(error, "%.1000s; ", cause.message);
    }
    return false;
}

static bool run_updates(Loop *loop, Error *error) {
    TrainingProgress *training = loop->training;
    bool is_best = false;
    bool ok = training->totals.steps > 0
                  ? !training->evaluation_is_due ||
                        (review(loop, false, error) && hear_callbacks(loop, true, error))
                  : !loop->options->eval_on_start || evaluate(loop, &is_best, error);
    if (ok) {
        log_progress(&loop->logger, loop->updater.totals, step_seconds(loop));
    }
    bool stops = false;
    while (ok && !stops && !has_ended(loop)) {
        ok = take_step(loop, error);
        stops = collect_requests(loop).stop && !has_ended(loop);
    }
    if (ok ? stops : error->kind == ERROR_STOPPED) {
        return interrupt(loop, error);
    }
    if (loop->evaluator->metric_has_failed) {
        return save_after_failure(loop, error);
    }
    size_t step = loop->updater.totals.steps;
    if (ok && step < loop->updater.plan->steps && loop->is_told_to_end) {
        event_note(loop->listener, "Ending after update %zu, as a callback asked", step);
    } else if (ok && step < loop->updater.plan->steps) {
        event_note(loop->listener,
                   "Stopping early: the last %zu evaluations brought no better score",
                   training->best.misses);
    }
    return ok && updater_check_outcome(&loop->updater, error);
}

bool loop_train(TrainingProgress *training, Evaluator *evaluator, Saver *saver, RunStatus *status,
                Limits limits, Error *error) {
    Engine *engine = evaluator->engine;
    const Plan *plan = saver->plan;
    const TaskSetup *setup = &plan->spec.task->setup;
    Loop loop = {.training = training,
                 .updater = {.engine = engine, .plan = plan, .totals = training->totals},
                 .evaluator = evaluator,
                 .status = status,
                 .options = setup->options,
                 .listener = setup->listener,
                 .per_epoch = sampler_updates_per_epoch(plan->sampler),
                 .first_step = training->totals.steps,
                 .saver = saver,
                 .limits = limits};
    loop.logger = log_open(training, &loop.updater, status);
    limits.request->ends_training = false;
    advice_before_training(plan);
    bool ok = saver_begin(saver, training, error) && stall_open(&loop.watch, plan, engine, error);
    loop.watch.read_at = training->totals;
    loop.last_save = clock_seconds();
    loop.run_start = loop.last_save - training->runtime;
    loop.steps_start = running_clock(&loop) - training->step_seconds;
    loop.earlier_step_seconds = training->step_seconds;
    loop.busy_start = devices_busy_seconds(engine->devices);
    engine->stop = has_other_hosts(&loop) ? NULL : limits.request;
    ok = ok && run_updates(&loop, error);
    update_progress(&loop);
    ok = ok && log_summary(&loop.logger, error);
    engine->stop = NULL;
    saver_end(saver, training, !ok);
    stall_free(&loop.watch);
    updater_free(&loop.updater);
    return ok;
}

void training_free(TrainingProgress *training) {
    json_decref(training->history);
    json_decref(training->results);
    json_decref(training->last_scores);
}
