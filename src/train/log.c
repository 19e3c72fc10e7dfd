#include "train/log.h"

#include <math.h>

#include "base/json.h"
#include "checkpoint/result_files.h"

Journal journal_open(Training *training, const Updater *updater, const Bulletin *bulletin) {
    return (Journal){.training = training,
                     .updater = updater,
                     .bulletin = bulletin,
                     .listener = updater->plan->blueprint.task->setup.listener,
                     .at_last_progress = training->totals,
                     .at_last_answer = training->totals,
                     .recent_loss = NAN};
}

static double mean_loss_since(Totals now, Totals then) {
    size_t updates = now.applied - then.applied;
    return updates > 0 ? (now.loss_sum - then.loss_sum) / (double)updates : NAN;
}

/* `values` with the place in the run. */
static json_t *row_at(const Journal *journal, size_t step, json_t *values) {
    double epoch =
        (double)step / (double)sampler_updates_per_epoch(journal->updater->plan->sampler);
    json_t *row = json_copy(values);
    json_t *place = json_pack("{s:f, s:I}", "epoch", epoch, "step", (json_int_t)step);
    if (json_object_update_new(row, place) != 0) {
        json_decref(row);
        return NULL;
    }
    return row;
}

/* `rate` is the schedule's, for the update whose answer came last. */
static json_t *describe_loss(const Journal *journal, double loss, double rate) {
    Totals now = journal->updater->totals;
    return json_pack(
        "{s:o, s:o, s:f}", "loss", json_real_or_null(loss), "grad_norm",
        json_real_or_null(now.norm), "learning_rate",
        optimizer_rate(plan_main_optimizer(journal->updater->plan), rate, now.applied));
}

static void send_step(const Journal *journal, double seconds) {
    Totals then = journal->running;
    double loss = mean_loss_since(journal->updater->totals, journal->at_last_answer);
    json_t *values = describe_loss(journal, loss, then.rate);
    json_object_update_new(values,
                           json_pack("{s:I, s:I, s:f}", "real_tokens", (json_int_t)then.real_tokens,
                                     "slots", (json_int_t)then.slots, "seconds", seconds));
    event_send_new(journal->listener, EVENT_STEP, row_at(journal, then.steps, values));
    json_decref(values);
}

void journal_follow_updates(Journal *journal, double seconds) {
    const Updater *updater = journal->updater;
    if (journal->running.steps == updater->running_step) {
        return;
    }
    if (journal->running.steps > 0) {
        send_step(journal, seconds);
        journal->at_last_answer = updater->totals;
    }
    journal->running = updater->running_step > 0 ? updater->totals : (Totals){0};
}

void journal_show_progress(Journal *journal, Totals finished, double seconds) {
    double loss = mean_loss_since(journal->updater->totals, journal->at_last_progress);
    journal->at_last_progress = journal->updater->totals;
    if (!isnan(loss)) {
        journal->recent_loss =
            isnan(journal->recent_loss) ? loss : 0.9 * journal->recent_loss + 0.1 * loss;
    }
    event_progress(journal->listener,
                   (Progress){"Training", PROGRESS_STEPS, finished.steps,
                              journal->updater->plan->steps, seconds, journal->recent_loss,
                              (double)finished.real_tokens / seconds});
}

/* Returns the row, which the history owns. */
static json_t *add_row(Journal *journal, json_t *values, Error *error) {
    json_t *row = row_at(journal, journal->updater->totals.steps, values);
    return json_array_append_new(journal->training->history, row) == 0 || FAIL_MEMORY(error) ? row
                                                                                             : NULL;
}

static json_t *announce_row(Journal *journal, json_t *values, Error *error) {
    json_t *row = add_row(journal, values, error);
    if (row) {
        event_log(journal->listener, row);
        bulletin_send(journal->bulletin);
    }
    return row;
}

bool journal_log_loss(Journal *journal, Error *error) {
    Totals now = journal->updater->totals;
    double loss = mean_loss_since(now, journal->training->at_last_log);
    journal->training->at_last_log = now;
    if (isnan(loss)) { /* every update since the last log was skipped */
        return true;
    }
    json_t *values = describe_loss(journal, loss, now.rate);
    bool ok = announce_row(journal, values, error) != NULL;
    json_decref(values);
    return ok;
}

bool journal_log_scores(Journal *journal, json_t *scores, Error *error) {
    json_t *row = announce_row(journal, scores, error);
    event_send_new(journal->listener, EVENT_EVALUATION, json_incref(row));
    return row != NULL;
}

bool journal_conclude(Journal *journal, Error *error) {
    Training *training = journal->training;
    Totals totals = training->totals;
    double runtime = training->runtime;
    const Model *model = journal->updater->plan->blueprint.task->setup.model;
    training->results = json_pack(
        "{s:f, s:o, s:f, s:f, s:f}", "total_flos", results_count_operations(model, totals),
        "train_loss", json_real_or_null(mean_loss_since(totals, (Totals){0})), "train_runtime",
        runtime, "train_samples_per_second", (double)totals.examples / runtime,
        "train_steps_per_second", (double)totals.steps / runtime);
    return add_row(journal, training->results, error) != NULL;
}
