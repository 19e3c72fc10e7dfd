#include "train/loop.h"

#include <math.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/strings.h"
#include "train/advice.h"
#include "train/best.h"
#include "train/evaluate.h"
#include "train/outcome.h"
#include "train/results.h"
#include "train/stall.h"

typedef struct {
    Training *training;
    Updater updater;
    StallWatch watch;
    const Options *options;
    Listener listener;
    size_t per_epoch;
    size_t first_step;
    Saver *saver;
    Limits limits;
    Totals at_last_progress;
    double recent_loss; /* smoothed, for the progress bar */
    /* On their clocks, as if the run had never been interrupted. */
    double steps_start;
    double run_start;
    double last_save;
} Loop;

static double mean_loss_since(Totals now, Totals then) {
    size_t updates = now.applied - then.applied;
    return updates > 0 ? (now.loss_sum - then.loss_sum) / (double)updates : NAN;
}

/* A clock that stands still while programs are compiled or loaded. */
static double running_clock(const Loop *loop) {
    const ProgramStats *stats = &loop->updater.engine->stats;
    return clock_seconds() - stats->compile_seconds - stats->load_seconds;
}

static double step_seconds(const Loop *loop) {
    return fmax(running_clock(loop) - loop->steps_start, 1e-9);
}

/* Adds a row to the history, with `values` and the place in the run. */
static bool log_row(Loop *loop, json_t *values, bool announce, Error *error) {
    size_t step = loop->updater.totals.steps;
    json_t *row = json_copy(values);
    json_t *place = json_pack("{s:f, s:I}", "epoch", (double)step / (double)loop->per_epoch, "step",
                              (json_int_t)step);
    bool ok = json_object_update_new(row, place) == 0 &&
              json_array_append(loop->training->history, row) == 0;
    if (ok && announce) {
        event_log(loop->listener, row);
    }
    json_decref(row);
    return ok || FAIL_MEMORY(error);
}

static bool log_loss(Loop *loop, Error *error) {
    Totals now = loop->updater.totals;
    double loss = mean_loss_since(now, loop->training->at_last_log);
    loop->training->at_last_log = now;
    if (isnan(loss)) { /* every update since the last log was skipped */
        return true;
    }
    double rate = optimizer_rate(plan_main_optimizer(loop->updater.plan), now.rate, now.applied);
    json_t *values = json_pack("{s:f, s:o, s:f}", "loss", loss, "grad_norm",
                               json_real_or_null(now.norm), "learning_rate", rate);
    bool ok = log_row(loop, values, true, error);
    json_decref(values);
    return ok;
}

static bool evaluate(Loop *loop, bool *is_best, Error *error) {
    Training *training = loop->training;
    const Plan *plan = loop->updater.plan;
    size_t step = loop->updater.totals.steps;
    double start = running_clock(loop);
    json_t *scores = evaluate_split(loop->updater.engine, SPLIT_EVAL, NULL, error);
    loop->steps_start += running_clock(loop) - start;
    if (!scores) {
        return false;
    }
    const json_t *loss = json_object_get(scores, "eval_loss");
    bool ok = log_row(loop, scores, true, error);
    if (json_is_number(loss)) {
        stall_check_loss(&loop->watch, loop->updater.totals, json_number_value(loss));
    }
    *is_best = step > 0 && best_judge(&training->best, &plan->blueprint.task->setup, step, scores);
    training->evaluation_is_due = false;
    if (step == plan->steps || best_has_lost_patience(training->best, loop->options)) {
        training->last_scores = json_incref(scores);
    }
    json_decref(scores);
    return ok;
}

static bool is_due(const Loop *loop, const char *strategy, double interval) {
    size_t step = loop->updater.totals.steps;
    size_t total = loop->updater.plan->steps;
    if (string_equal(strategy, "epoch")) {
        return step % loop->per_epoch == 0 || step == total;
    }
    return string_equal(strategy, "steps") && step % schedule_steps(interval, total) == 0;
}

static bool evaluation_is_due(const Loop *loop) {
    const Options *options = loop->options;
    size_t step = loop->updater.totals.steps;
    bool by_steps = string_equal(options->eval_strategy, "steps");
    double waited = (double)step / (by_steps ? 1 : (double)loop->per_epoch);
    return waited >= options->eval_delay &&
           (is_due(loop, options->eval_strategy, options->eval_steps) ||
            (by_steps && step == loop->updater.plan->steps));
}

/* `finished` is what the devices are known to have done. */
static void show_progress(Loop *loop, Totals finished) {
    double loss = mean_loss_since(loop->updater.totals, loop->at_last_progress);
    loop->at_last_progress = loop->updater.totals;
    if (!isnan(loss)) {
        loop->recent_loss = isnan(loop->recent_loss) ? loss : 0.9 * loop->recent_loss + 0.1 * loss;
    }
    double seconds = step_seconds(loop);
    event_progress(loop->listener,
                   (Progress){"Training", PROGRESS_STEPS, finished.steps, loop->updater.plan->steps,
                              seconds, loop->recent_loss, (double)finished.real_tokens / seconds});
}

/* Brings the run's state up to date with the loop's. */
static const Training *take_stock(Loop *loop) {
    Training *training = loop->training;
    training->totals = loop->updater.totals;
    training->epoch = (double)training->totals.steps / (double)loop->per_epoch;
    training->step_seconds = step_seconds(loop);
    training->runtime = clock_seconds() - loop->run_start;
    return training;
}

static bool has_ended(const Loop *loop) {
    return loop->updater.totals.steps >= loop->updater.plan->steps ||
           best_has_lost_patience(loop->training->best, loop->options);
}

static bool has_company(const Loop *loop) {
    return devices_host_count(loop->updater.engine->devices) > 1;
}

/* Clocks and signals differ between hosts, so several act only on what they have all heard. */
static Wishes collect_wishes(Loop *loop) {
    double now = clock_seconds();
    double interval = loop->options->save_every;
    loop->updater.own =
        (Wishes){.save = interval > 0 && now - loop->last_save >= interval,
                 .stop = now >= loop->limits.deadline || loop->limits.request->is_requested};
    return has_company(loop) ? loop->updater.heard : loop->updater.own;
}

static bool save(Loop *loop, Stage stage, bool waits, bool *is_saved, Error *error) {
    double start = running_clock(loop);
    bool ok = saver_save(loop->saver, take_stock(loop), stage, waits, is_saved, error);
    loop->steps_start += running_clock(loop) - start;
    if (stage != STAGE_WEIGHTS_ONLY) {
        loop->last_save = clock_seconds();
        loop->updater.own.save = loop->updater.heard.save = false;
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
    return is_saved || !has_company(loop) ||
           FAIL_RUN(error, "the other hosts count on that checkpoint; make room and run again");
}

static bool save_is_due(const Loop *loop) {
    const char *strategy = loop->options->save_strategy;
    return is_due(loop, strategy, loop->options->save_steps) ||
           (has_ended(loop) &&
            (string_equal(strategy, "steps") || string_equal(strategy, "epoch")));
}

/* The evaluation and the checkpoint that the last update calls for. */
static bool review(Loop *loop, bool is_time_to_save, Error *error) {
    bool is_resumed_here = loop->updater.totals.steps == loop->first_step;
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
    bool is_scheduled = save_is_due(loop);
    bool is_saved = false;
    /* Weights whose gradient is not finite are not worth going back to. */
    return !(is_scheduled || is_time_to_save) || loop->updater.totals.failures_in_a_row > 0 ||
           save(loop, is_scheduled ? stage : STAGE_SAFETY, has_ended(loop), &is_saved, error);
}

static bool take_step(Loop *loop, Error *error) {
    const Options *options = loop->options;
    Totals before = loop->updater.totals;
    if (!updater_advance(&loop->updater, error)) {
        return false;
    }
    size_t step = loop->updater.totals.steps;
    bool logs = is_due(loop, options->logging_strategy, options->logging_steps) ||
                (step == 1 && options->logging_first_step);
    bool is_time_to_save = collect_wishes(loop).save;
    loop->training->evaluation_is_due = evaluation_is_due(loop);
    bool watches = stall_weights_are_due(&loop->watch, loop->updater.totals);
    bool waits = logs || loop->training->evaluation_is_due || watches || is_time_to_save ||
                 save_is_due(loop) || has_ended(loop);
    if (waits && !updater_settle(&loop->updater, error)) {
        return false;
    }
    if (waits || before.steps > 0) {
        show_progress(loop, waits ? loop->updater.totals : before);
    }
    saver_poll(loop->saver, take_stock(loop));
    return (!logs || log_loss(loop, error)) &&
           (!watches ||
            stall_check_weights(&loop->watch, loop->updater.engine, loop->updater.totals, error)) &&
           review(loop, is_time_to_save, error);
}

static bool interrupt(Loop *loop, Error *error) {
    loop->training->is_interrupted = true;
    if (!updater_settle(&loop->updater, error)) {
        return false;
    }
    size_t step = loop->updater.totals.steps;
    saver_wait(loop->saver);
    bool is_saved = step == 0 || (loop->saver->saved_step == step && !has_company(loop));
    return (is_saved || save(loop, STAGE_SAFETY, true, &is_saved, error)) &&
           (is_saved ||
            FAIL_RUN(error, "stopped after update %zu, which could not be saved", step));
}

static bool run_updates(Loop *loop, Error *error) {
    Training *training = loop->training;
    bool is_best = false;
    bool ok = training->totals.steps > 0
                  ? !training->evaluation_is_due || review(loop, false, error)
                  : !loop->options->eval_on_start || evaluate(loop, &is_best, error);
    if (ok) {
        show_progress(loop, loop->updater.totals);
    }
    bool stops = false;
    while (ok && !stops && !has_ended(loop)) {
        ok = take_step(loop, error);
        stops = collect_wishes(loop).stop && !has_ended(loop);
    }
    if (ok ? stops : error->kind == ERROR_STOPPED) {
        return interrupt(loop, error);
    }
    if (ok && loop->updater.totals.steps < loop->updater.plan->steps) {
        event_note(loop->listener,
                   "Stopping early: the last %zu evaluations brought no better score",
                   training->best.misses);
    }
    return ok && outcome_check(&loop->updater, error);
}

static bool conclude(Loop *loop, Error *error) {
    Training *training = loop->training;
    Totals totals = take_stock(loop)->totals;
    double runtime = training->runtime;
    const Model *model = loop->updater.plan->blueprint.task->setup.model;
    training->results = json_pack(
        "{s:f, s:o, s:f, s:f, s:f}", "total_flos", results_count_operations(model, totals),
        "train_loss", json_real_or_null(mean_loss_since(totals, (Totals){0})), "train_runtime",
        runtime, "train_samples_per_second", (double)totals.examples / runtime,
        "train_steps_per_second", (double)totals.steps / runtime);
    return log_row(loop, training->results, false, error);
}

bool loop_train(Training *training, Engine *engine, Saver *saver, Limits limits, Error *error) {
    const Plan *plan = saver->plan;
    const TaskSetup *setup = &plan->blueprint.task->setup;
    Loop loop = {.training = training,
                 .updater = {.engine = engine, .plan = plan, .totals = training->totals},
                 .options = setup->options,
                 .listener = setup->listener,
                 .per_epoch = sampler_updates_per_epoch(plan->sampler),
                 .first_step = training->totals.steps,
                 .saver = saver,
                 .limits = limits,
                 .at_last_progress = training->totals,
                 .recent_loss = NAN};
    advice_before_training(plan);
    bool ok = saver_begin(saver, training, error) && stall_open(&loop.watch, plan, engine, error);
    loop.watch.read_at = training->totals;
    loop.last_save = clock_seconds();
    loop.run_start = loop.last_save - training->runtime;
    loop.steps_start = running_clock(&loop) - training->step_seconds;
    engine->stop = has_company(&loop) ? NULL : limits.request;
    ok = ok && run_updates(&loop, error) && conclude(&loop, error);
    engine->stop = NULL;
    saver_end(saver, training, !ok);
    stall_free(&loop.watch);
    updater_free(&loop.updater);
    return ok;
}

void training_free(Training *training) {
    json_decref(training->history);
    json_decref(training->results);
    json_decref(training->last_scores);
}
