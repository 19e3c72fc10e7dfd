#include "train/loop.h"

#include "base/clock.h"
#include "plan/intervals.h"
#include "train/advice.h"
#include "train/stall.h"
#include "train/step_clock.h"
#include "train/updates.h"

typedef struct {
    const TrainSettings *settings;
    const Plan *plan;
    TrainingProgress *training;
    Evaluator *evaluator;
    Saver *saver;
    Updater updater;
    Logger logger;
    StallWatch watch;
    StepClock clock;
    size_t first_step;
    double last_save; /* on clock_seconds */
    bool is_ended_by_callback;
} Loop;

/* What is to be done after an update. */
typedef struct {
    bool log;
    bool stall_check;
    bool evaluation;
    bool timed_save; /* --save_every has passed */
    bool best_save;  /* the evaluation was the best so far */
} Due;

static size_t current_step(const Loop *loop) {
    return loop->updater.totals.steps;
}

static bool has_ended(const Loop *loop) {
    return current_step(loop) >= loop->plan->steps || loop->is_ended_by_callback ||
           best_stops_early(loop->training->best, &loop->settings->best);
}

static bool has_other_hosts(const Loop *loop) {
    return devices_host_count(loop->updater.engine->devices) > 1;
}

/* Clocks and signals differ between hosts, so several act only on the requests that all have
 * received. */
static Requests collect_requests(Loop *loop) {
    double now = clock_seconds();
    double interval = loop->saver->settings->seconds_apart;
    loop->updater.own =
        (Requests){.save = interval > 0 && now - loop->last_save >= interval,
                   .stop = now >= loop->settings->deadline || loop->settings->stop->is_requested};
    return has_other_hosts(loop) ? loop->updater.received : loop->updater.own;
}

static const TrainingProgress *update_progress(Loop *loop) {
    TrainingProgress *training = loop->training;
    training->totals = loop->updater.totals;
    training->epoch =
        (double)current_step(loop) / (double)sampler_updates_per_epoch(loop->plan->sampler);
    step_clock_read(&loop->clock, training);
    return training;
}

static bool wait_for_devices(Loop *loop, Error *error) {
    bool ok = updater_wait(&loop->updater, error);
    if (ok) {
        log_finished_update(&loop->logger, step_clock_seconds(&loop->clock));
    }
    return ok;
}

static bool save(Loop *loop, Stage stage, bool waits, bool *is_saved, Error *error) {
    Pause pause = step_clock_pause(&loop->clock);
    bool ok = saver_save(loop->saver, update_progress(loop), stage, waits, is_saved, error);
    loop->training->saving_seconds += step_clock_resume(&loop->clock, pause);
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

/* Starts an update, and waits for it only if something is due after it. */
static bool update(Loop *loop, Due *due, Error *error) {
    Totals before = loop->updater.totals;
    json_decref(loop->training->last_scores);
    loop->training->last_scores = NULL;
    if (!updater_advance(&loop->updater, error)) {
        return false;
    }
    log_finished_update(&loop->logger, step_clock_seconds(&loop->clock));
    size_t step = current_step(loop);
    *due = (Due){.log = interval_logs(loop->plan, step),
                 .stall_check = stall_weights_are_due(&loop->watch, loop->updater.totals),
                 .evaluation = interval_evaluates(loop->plan, step),
                 .timed_save = collect_requests(loop).save};
    loop->training->evaluation_is_due = due->evaluation;
    bool waits = due->log || due->stall_check || due->evaluation || due->timed_save ||
                 interval_saves(loop->plan, step, false) || has_ended(loop);
    if (waits && !wait_for_devices(loop, error)) {
        return false;
    }
    if (waits || before.steps > 0) {
        log_progress(&loop->logger, waits ? loop->updater.totals : before,
                     step_clock_seconds(&loop->clock));
    }
    saver_poll(loop->saver, update_progress(loop));
    return true;
}

static bool log_if_due(Loop *loop, Due due, Error *error) {
    return !due.log || log_loss(&loop->logger, error);
}

static bool check_stall_if_due(Loop *loop, Due due, Error *error) {
    return !due.stall_check ||
           stall_check_weights(&loop->watch, loop->updater.engine, loop->updater.totals, error);
}

static bool evaluate_if_due(Loop *loop, Due *due, Error *error) {
    if (!due->evaluation) {
        return true;
    }
    TrainingProgress *training = loop->training;
    size_t step = current_step(loop);
    Pause pause = step_clock_pause(&loop->clock);
    json_t *scores = evaluate_split(loop->evaluator, SPLIT_EVAL, step, NULL, error);
    step_clock_resume(&loop->clock, pause);
    if (!scores) {
        return false;
    }
    training->last_scores = scores;
    training->evaluation_is_due = false;
    due->best_save = step > 0 && best_update(&training->best, &loop->settings->best, step, scores,
                                             loop->plan->inputs.listener);
    bool ok = log_scores(&loop->logger, scores, error);
    const json_t *loss = json_object_get(scores, "eval_loss");
    if (json_is_number(loss)) {
        stall_check_loss(&loop->watch, loop->updater.totals, json_number_value(loss));
    }
    return ok;
}

static bool save_if_due(Loop *loop, Due due, Error *error) {
    /* Weights alone must not replace the checkpoint that this run has just resumed from. */
    bool is_weights_only = loop->saver->settings->saves_only_model && !due.timed_save &&
                           current_step(loop) != loop->first_step;
    Stage stage = is_weights_only ? STAGE_WEIGHTS_ONLY : STAGE_CHECKPOINT;
    if (due.best_save) {
        return save_best(loop, stage, error);
    }
    bool is_scheduled = interval_saves(loop->plan, current_step(loop), has_ended(loop));
    bool is_saved = false;
    /* Weights whose gradient is not finite are not worth going back to. */
    return !(is_scheduled || due.timed_save) || loop->updater.totals.failures_in_a_row > 0 ||
           save(loop, is_scheduled ? stage : STAGE_SAFETY, has_ended(loop), &is_saved, error);
}

/* Several hosts ask each other only after a log or an evaluation, where they all wait anyway. */
static bool end_if_callback_asks(Loop *loop, Due due, Error *error) {
    if (has_other_hosts(loop) && !due.log && !due.evaluation) {
        return true;
    }
    loop->is_ended_by_callback = loop->settings->stop->ends_training;
    return hosts_any(loop->evaluator->hosts, &loop->is_ended_by_callback, error) &&
           (!loop->is_ended_by_callback || wait_for_devices(loop, error));
}

/* That of --eval_on_start, or one that was still due in the checkpoint that is resumed. */
static bool evaluate_first(Loop *loop, Error *error) {
    if (current_step(loop) == 0) {
        Due due = {.evaluation = loop->plan->settings.intervals.evaluates_on_start};
        return evaluate_if_due(loop, &due, error);
    }
    Due due = {.evaluation = loop->training->evaluation_is_due};
    return !due.evaluation ||
           (evaluate_if_due(loop, &due, error) && save_if_due(loop, due, error) &&
            end_if_callback_asks(loop, due, error));
}

/* The training loop. It returns before the run has ended if a stop is requested. */
static bool train(Loop *loop, Error *error) {
    if (!evaluate_first(loop, error)) {
        return false;
    }
    log_progress(&loop->logger, loop->updater.totals, step_clock_seconds(&loop->clock));
    while (!has_ended(loop)) {
        Due due;
        bool ok = update(loop, &due, error);
        ok = ok && log_if_due(loop, due, error);
        ok = ok && check_stall_if_due(loop, due, error);
        ok = ok && evaluate_if_due(loop, &due, error);
        ok = ok && save_if_due(loop, due, error);
        ok = ok && end_if_callback_asks(loop, due, error);
        if (!ok || collect_requests(loop).stop) {
            return ok;
        }
    }
    return true;
}

static bool save_interrupted(Loop *loop, Error *error) {
    loop->training->is_interrupted = true;
    if (!wait_for_devices(loop, error)) {
        return false;
    }
    size_t step = current_step(loop);
    saver_wait(loop->saver);
    bool is_saved = step == 0 || (loop->saver->saved_step == step && !has_other_hosts(loop));
    return (is_saved || save(loop, STAGE_SAFETY, true, &is_saved, error)) &&
           (is_saved ||
            FAIL_RUN(error, "stopped after update %zu, which could not be saved", step));
}

/* The evaluation is still due in the checkpoint, so a resumed run begins with it. */
static bool save_after_failed_metric(Loop *loop, Error *error) {
    Error cause = *error;
    size_t step = current_step(loop);
    if (step > 0 && save_interrupted(loop, error)) {
        error_set(error, cause.kind,
                  "%.1500s; update %zu is saved in %s, and the run can go on from there",
                  cause.message, step, loop->saver->settings->output_dir);
    } else if (step > 0) {
        error_prefix(error, "%.1000s; ", cause.message);
    }
    return false;
}

/* Follows `train`, whose result is `ok`. */
static bool finish(Loop *loop, bool ok, Error *error) {
    if (ok ? !has_ended(loop) : error->kind == ERROR_STOPPED) {
        return save_interrupted(loop, error);
    }
    if (loop->evaluator->metric_has_failed) {
        return save_after_failed_metric(loop, error);
    }
    Listener listener = loop->plan->inputs.listener;
    bool is_early = ok && current_step(loop) < loop->plan->steps;
    if (is_early && loop->is_ended_by_callback) {
        event_note(listener, "Ending after update %zu, as a callback asked", current_step(loop));
    } else if (is_early) {
        event_note(listener, "Stopping early: the last %zu evaluations brought no better score",
                   loop->training->best.misses);
    }
    return ok && updater_check_outcome(&loop->updater, error);
}

bool loop_train(TrainingProgress *training, const TrainSettings *settings, Evaluator *evaluator,
                Saver *saver, Error *error) {
    Engine *engine = evaluator->engine;
    const Plan *plan = saver->plan;
    Loop loop = {.settings = settings,
                 .plan = plan,
                 .training = training,
                 .evaluator = evaluator,
                 .saver = saver,
                 .updater = {.engine = engine, .plan = plan, .totals = training->totals},
                 .first_step = training->totals.steps};
    loop.logger = log_open(training, &loop.updater, settings->after_log);
    settings->stop->ends_training = false;
    advice_before_training(plan);
    bool ok = saver_begin(saver, training, error) && stall_open(&loop.watch, plan, engine, error);
    loop.watch.read_at = training->totals;
    loop.last_save = clock_seconds();
    loop.clock = step_clock_start(engine, training);
    engine->stop = has_other_hosts(&loop) ? NULL : settings->stop;
    ok = ok && finish(&loop, train(&loop, error), error);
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
