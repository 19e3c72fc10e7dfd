#include "train/loop.h"

#include <math.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/strings.h"
#include "train/advice.h"
#include "train/evaluate.h"
#include "train/stall.h"

typedef struct {
    Training *training;
    Updater updater;
    StallWatch watch;
    const Options *options;
    Listener listener;
    size_t per_epoch;
    Totals at_last_log;
    Totals at_last_progress;
    double recent_loss; /* smoothed, for the progress bar */
    double start;
    double evaluation_seconds;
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
    return fmax(running_clock(loop) - loop->start - loop->evaluation_seconds, 1e-9);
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
    double loss = mean_loss_since(now, loop->at_last_log);
    loop->at_last_log = now;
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

static bool evaluate(Loop *loop, Error *error) {
    double start = running_clock(loop);
    json_t *scores = evaluate_split(loop->updater.engine, SPLIT_EVAL, NULL, error);
    loop->evaluation_seconds += running_clock(loop) - start;
    bool ok = scores && log_row(loop, scores, true, error);
    const json_t *loss = json_object_get(scores, "eval_loss");
    if (ok && json_is_number(loss)) {
        stall_check_loss(&loop->watch, loop->updater.totals, json_number_value(loss));
    }
    if (loop->updater.totals.steps == loop->updater.plan->steps) {
        loop->training->last_scores = json_incref(scores);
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

static bool take_step(Loop *loop, Error *error) {
    const Options *options = loop->options;
    Totals before = loop->updater.totals;
    if (!updater_advance(&loop->updater, error)) {
        return false;
    }
    size_t step = loop->updater.totals.steps;
    bool logs = is_due(loop, options->logging_strategy, options->logging_steps) ||
                (step == 1 && options->logging_first_step);
    bool evaluates = evaluation_is_due(loop);
    bool watches = stall_weights_are_due(&loop->watch, loop->updater.totals);
    bool waits = logs || evaluates || watches || step == loop->updater.plan->steps;
    if (waits && !updater_settle(&loop->updater, error)) {
        return false;
    }
    if (waits || before.steps > 0) {
        show_progress(loop, waits ? loop->updater.totals : before);
    }
    return (!logs || log_loss(loop, error)) &&
           (!watches ||
            stall_check_weights(&loop->watch, loop->updater.engine, loop->updater.totals, error)) &&
           (!evaluates || evaluate(loop, error));
}

static bool check_outcome(const Loop *loop, Error *error) {
    Totals totals = loop->updater.totals;
    if (totals.not_finite > totals.applied) {
        return FAIL_RUN(error,
                        "the gradient was not finite in %zu of %zu updates, so the model is not "
                        "saved; %s",
                        totals.not_finite, totals.steps, updater_advice(&loop->updater));
    }
    if (totals.applied == 0 && totals.overflows > 0) {
        return FAIL_RUN(error,
                        "all %zu updates overflowed in fp16 while the loss scale was being "
                        "lowered; train for longer, or leave out --fp16",
                        totals.overflows);
    }
    if (totals.overflows > 0) {
        event_note(loop->listener,
                   "%zu of %zu updates were skipped to lower the loss scale of fp16",
                   totals.overflows, totals.steps);
    }
    if (totals.applied == 0) {
        return FAIL_RUN(error,
                        "none of the %zu updates had a label to learn from; train for longer",
                        totals.steps);
    }
    if (totals.without_labels > 0) {
        event_warning(loop->listener, "%zu of %zu updates had no labels and were skipped",
                      totals.without_labels, totals.steps);
    }
    if (totals.not_finite > 0) {
        event_warning(loop->listener,
                      "%zu of %zu updates had gradients that were not finite and were skipped",
                      totals.not_finite, totals.steps);
    }
    return true;
}

/* Transformers' estimate: 6 for each token and each weight outside the embeddings. */
static double count_operations(const Loop *loop) {
    const Model *model = loop->updater.plan->blueprint.task->setup.model;
    const ModelConfig *config = &model->config;
    double tables =
        (double)((config->vocabulary + config->positions + config->token_types) * config->hidden);
    return 6 * (double)loop->updater.totals.real_tokens *
           ((double)parameters_total_size(&model->parameters) - tables);
}

static bool conclude(Loop *loop, double runtime, Error *error) {
    Training *training = loop->training;
    Totals totals = loop->updater.totals;
    training->totals = totals;
    training->epoch = (double)totals.steps / (double)loop->per_epoch;
    training->step_seconds = step_seconds(loop);
    training->results =
        json_pack("{s:f, s:o, s:f, s:f, s:f}", "total_flos", count_operations(loop), "train_loss",
                  json_real_or_null(mean_loss_since(totals, (Totals){0})), "train_runtime", runtime,
                  "train_samples_per_second", (double)totals.examples / runtime,
                  "train_steps_per_second", (double)totals.steps / runtime);
    return log_row(loop, training->results, false, error);
}

/* Before the clock starts. */
static bool prepare(Engine *engine, const Plan *plan, Error *error) {
    bool ok = true;
    for (ProgramKind kind = 0; ok && kind < PROGRAM_COUNT; kind++) {
        ok =
            !plan_needs(plan, kind) || !program_trains(kind) || engine_prepare(engine, kind, error);
    }
    return ok;
}

bool loop_train(Training *training, Engine *engine, const Plan *plan, Error *error) {
    const TaskSetup *setup = &plan->blueprint.task->setup;
    *training = (Training){.history = json_array()};
    Loop loop = {.training = training,
                 .updater = {.engine = engine, .plan = plan},
                 .options = setup->options,
                 .listener = setup->listener,
                 .per_epoch = sampler_updates_per_epoch(plan->sampler),
                 .recent_loss = NAN};
    double start = clock_seconds();
    advice_before_training(plan);
    bool ok = prepare(engine, plan, error) && stall_open(&loop.watch, plan, engine, error);
    loop.start = running_clock(&loop);
    ok = ok && (!setup->options->eval_on_start || evaluate(&loop, error));
    if (ok) {
        show_progress(&loop, loop.updater.totals);
    }
    while (ok && loop.updater.totals.steps < plan->steps) {
        ok = take_step(&loop, error);
    }
    ok = ok && check_outcome(&loop, error) && conclude(&loop, clock_seconds() - start, error);
    stall_free(&loop.watch);
    updater_free(&loop.updater);
    engine_release(engine, STATE_OPTIMIZER);
    engine_release(engine, STATE_SUMS);
    engine_release(engine, STATE_SCALE);
    return ok;
}

void training_free(Training *training) {
    json_decref(training->history);
    json_decref(training->results);
    json_decref(training->last_scores);
}
