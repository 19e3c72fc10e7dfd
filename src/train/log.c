#include "train/log.h"

#include <math.h>

#include "base/json.h"
#include "checkpoint/result_files.h"

Logger log_open(TrainingProgress *training, const Updater *updater, LogHook hook) {
    return (Logger){.training = training,
                    .updater = updater,
                    .hook = hook,
                    .listener = updater->plan->inputs.listener,
                    .at_last_progress = training->totals,
                    .at_last_answer = training->totals,
                    .recent_loss = NAN};
}

static double mean_loss_since(Totals now, Totals then) {
    size_t updates = now.applied - then.applied;
    return updates > 0 ? (now.loss_sum - then.loss_sum) / (double)updates : NAN;
}

/* `values` with the place in the run. */
static json_t *row_at(const Logger *logger, size_t step, json_t *values) {
    double epoch = (double)step / (double)sampler_updates_per_epoch(logger->updater->plan->sampler);
    json_t *row = json_copy(values);
    json_t *place = json_pack("{s:f, s:I}", "epoch", epoch, "step", (json_int_t)step);
    if (json_object_update_new(row, place) != 0) {
        json_decref(row);
        return NULL;
    }
    return row;
}

/* `rate` is the schedule's, for the update whose answer came last. */
static json_t *describe_loss(const Logger *logger, double loss, double rate) {
    Totals now = logger->updater->totals;
    return json_pack("{s:o, s:o, s:f}", "loss", json_real_or_null(loss), "grad_norm",
                     json_real_or_null(now.norm), "learning_rate",
                     optimizer_rate(plan_main_optimizer(logger->updater->plan), rate, now.applied));
}

static void send_step(const Logger *logger, double seconds) {
    Totals then = logger->running;
    double loss = mean_loss_since(logger->updater->totals, logger->at_last_answer);
    json_t *values = describe_loss(logger, loss, then.rate);
    json_object_update_new(values,
                           json_pack("{s:I, s:I, s:f}", "real_tokens", (json_int_t)then.real_tokens,
                                     "slots", (json_int_t)then.slots, "seconds", seconds));
    event_send_new(logger->listener, EVENT_STEP, row_at(logger, then.steps, values));
    json_decref(values);
}

void log_finished_update(Logger *logger, double seconds) {
    const Updater *updater = logger->updater;
    if (logger->running.steps == updater->running_step) {
        return;
    }
    if (logger->running.steps > 0) {
        send_step(logger, seconds);
        logger->at_last_answer = updater->totals;
    }
    logger->running = updater->running_step > 0 ? updater->totals : (Totals){0};
}

void log_progress(Logger *logger, Totals finished, double seconds) {
    double loss = mean_loss_since(logger->updater->totals, logger->at_last_progress);
    logger->at_last_progress = logger->updater->totals;
    if (!isnan(loss)) {
        logger->recent_loss =
            isnan(logger->recent_loss) ? loss : 0.9 * logger->recent_loss + 0.1 * loss;
    }
    event_progress(logger->listener,
                   (Progress){"Training", PROGRESS_STEPS, finished.steps,
                              logger->updater->plan->steps, seconds, logger->recent_loss,
                              (double)finished.real_tokens / seconds});
}

/* Returns the row, which the history owns. */
static json_t *add_row(Logger *logger, json_t *values, Error *error) {
    json_t *row = row_at(logger, logger->updater->totals.steps, values);
    return json_array_append_new(logger->training->history, row) == 0 || FAIL_MEMORY(error) ? row
                                                                                            : NULL;
}

static json_t *announce_row(Logger *logger, json_t *values, Error *error) {
    json_t *row = add_row(logger, values, error);
    if (row) {
        event_log(logger->listener, row);
        logger->hook.call(logger->hook.context);
    }
    return row;
}

bool log_loss(Logger *logger, Error *error) {
    Totals now = logger->updater->totals;
    double loss = mean_loss_since(now, logger->training->at_last_log);
    logger->training->at_last_log = now;
    if (isnan(loss)) { /* every update since the last log was skipped */
        return true;
    }
    json_t *values = describe_loss(logger, loss, now.rate);
    bool ok = announce_row(logger, values, error) != NULL;
    json_decref(values);
    return ok;
}

bool log_scores(Logger *logger, json_t *scores, Error *error) {
    json_t *row = announce_row(logger, scores, error);
    event_send_new(logger->listener, EVENT_EVALUATION, json_incref(row));
    return row != NULL;
}

bool log_summary(Logger *logger, Error *error) {
    TrainingProgress *training = logger->training;
    Totals totals = training->totals;
    double runtime = training->runtime;
    const Model *model = logger->updater->plan->spec.model;
    training->results = json_pack(
        "{s:f, s:o, s:f, s:f, s:f}", "total_flos", results_count_operations(model, totals),
        "train_loss", json_real_or_null(mean_loss_since(totals, (Totals){0})), "train_runtime",
        runtime, "train_samples_per_second", (double)totals.examples / runtime,
        "train_steps_per_second", (double)totals.steps / runtime);
    return add_row(logger, training->results, error) != NULL;
}
