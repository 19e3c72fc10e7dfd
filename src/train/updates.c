#include "train/updates.h"

#include <math.h>

#include "base/random.h"
#include "program/loss_scale.h"

enum { FAILURES_TO_STOP = 10 };

/* The devices add up the hosts' requests. The sum of all requests to save stays below one to stop.
 */
enum { REQUEST_TO_SAVE = 1, REQUEST_TO_STOP = 2 * MAX_DEVICES };

/* What to try when gradients are not finite. */
static const char *not_finite_advice(const Updater *updater) {
    if (updater->plan->spec.compute == DTYPE_F16) {
        return "leave out --fp16, whose range may be too small for this model, or lower "
               "--learning_rate";
    }
    return updater->totals.applied > 0
               ? "lower --learning_rate"
               : "no update was made, so check the weights of --model_name_or_path";
}

static void add_effort(Updater *updater) {
    const Plan *plan = updater->plan;
    double rate = optimizer_rate(plan_main_optimizer(plan),
                                 schedule_rate(plan_main_schedule(plan), updater->running_step - 1),
                                 updater->totals.applied);
    updater->totals.effort += rate > 0 ? rate / plan_main_schedule(plan)->peak : 0;
}

/* Such an update only shows that the loss scale is too high, as long as it can be lowered. */
static bool is_overflow(const Updater *updater, float loss) {
    return updater->plan->spec.compute == DTYPE_F16 && isfinite(loss) &&
           updater->totals.overflows_in_a_row < SCALE_FIRST_POWER;
}

static bool record(Updater *updater, float loss, float norm, Error *error) {
    Totals *totals = &updater->totals;
    totals->norm = norm;
    if (isfinite(norm)) {
        totals->applied++;
        totals->loss_sum += loss;
        add_effort(updater);
        updater->totals.failures_in_a_row = updater->totals.overflows_in_a_row = 0;
        return true;
    }
    if (is_overflow(updater, loss)) {
        updater->totals.overflows_in_a_row++;
        totals->overflows++;
        return true;
    }
    if (totals->not_finite++ == 0) {
        event_warning(updater->plan->inputs.listener,
                      "the gradient of update %zu is not finite; such updates are skipped",
                      updater->running_step);
    }
    if (++updater->totals.failures_in_a_row == FAILURES_TO_STOP) {
        return FAIL_RUN(error,
                        "the gradient was not finite %d times in a row, up to update %zu; %s",
                        FAILURES_TO_STOP, updater->running_step, not_finite_advice(updater));
    }
    return true;
}

static bool read_requests(Updater *updater, Error *error) {
    float sum = 0;
    bool ok = devices_host_count(updater->engine->devices) == 1 ||
              array_read(updater->running.answers[ANSWER_REQUESTS], 0, (Shape){DTYPE_F32, NO_DIMS},
                         &sum, error);
    updater->received.save |= fmodf(sum, REQUEST_TO_STOP) > 0;
    updater->received.stop |= sum >= REQUEST_TO_STOP;
    return ok;
}

bool updater_wait(Updater *updater, Error *error) {
    bool ok = pending_wait(&updater->running, error);
    if (ok && updater->running_step > 0) {
        Shape scalar = {DTYPE_F32, NO_DIMS};
        float loss = 0;
        float norm = 0;
        ok = array_read(updater->running.answers[ANSWER_LOSS], 0, scalar, &loss, error) &&
             array_read(updater->running.answers[ANSWER_NORM], 0, scalar, &norm, error) &&
             read_requests(updater, error) && record(updater, loss, norm, error);
    }
    pending_free(&updater->running);
    updater->running_step = 0;
    return ok;
}

/* Queues a program behind the running one, then waits for that. */
static bool queue(Updater *updater, ProgramKind kind, Feed feed, Error *error) {
    /* Compiling is not counted as training time, so no update may run meanwhile. */
    if (!updater->engine->programs[kind] && !updater_wait(updater, error)) {
        return false;
    }
    Pending queued;
    bool ok =
        engine_start(updater->engine, kind, feed, &queued, error) && updater_wait(updater, error);
    pending_free(&updater->running);
    updater->running = queued;
    updater->running_step = ok && SIGNATURES[kind].answer_count > 0 ? updater->totals.steps : 0;
    return ok;
}

static bool queue_micro_steps(Updater *updater, ProgramKind program, Feed feed, Error *error) {
    for (LayoutKind kind = 0; kind < LAYOUT_KINDS; kind++) {
        feed.packing = &updater->packings[kind];
        for (feed.micro_step = 0; feed.micro_step < feed.packing->micro_steps; feed.micro_step++) {
            if (!engine_check_stop(updater->engine, error) ||
                !queue(updater, program_in_layout(program, kind), feed, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool queue_update(Updater *updater, Feed feed, Error *error) {
    const Packing *packings = updater->packings;
    const ProgramSpec *spec = &updater->plan->spec;
    if (spec->objective.joint_loss) {
        if (!groups_describe(&updater->update, spec->update, &updater->description, error)) {
            return false;
        }
        feed.update = BYTES_ITEMS(&updater->description, float);
    }
    if (packings[LAYOUT_USUAL].micro_steps == 1 && packings[LAYOUT_LONG].micro_steps == 0 &&
        updater->plan->fuses) {
        feed.packing = &packings[LAYOUT_USUAL];
        return queue(updater, PROGRAM_STEP, feed, error);
    }
    return (!feed.update || (queue_micro_steps(updater, PROGRAM_EMBED, feed, error) &&
                             queue(updater, PROGRAM_COMPARE, feed, error))) &&
           queue_micro_steps(updater, PROGRAM_ACCUMULATE, feed, error) &&
           queue(updater, PROGRAM_UPDATE, feed, error);
}

bool updater_advance(Updater *updater, Error *error) {
    const Plan *plan = updater->plan;
    Totals *totals = &updater->totals;
    size_t step = totals->steps;
    uint64_t key =
        dataset_epoch_key(plan->settings.seed, step / sampler_updates_per_epoch(plan->sampler));
    Examples *update = &updater->update;
    Selection selection = sampler_update(plan->sampler, step);
    if (!dataset_draw(plan->inputs.training, selection, key, update, error)) {
        return false;
    }
    double weight = examples_weight(update);
    totals->rate = schedule_rate(plan_main_schedule(plan), step);
    totals->steps++;
    if (weight == 0) {
        totals->without_labels++;
        return true;
    }
    float settings[STEP_SETTING_COUNT];
    optimizer_settings(&plan->spec.optimizer, schedule_rate(&plan->schedule, step), settings);
    optimizer_settings(&plan->spec.head_optimizer, schedule_rate(&plan->head_schedule, step),
                       settings + SETTINGS_OF_HEAD);
    settings[SETTING_UPDATE_KEY] =
        (float)(random_bits(random_bits(plan->settings.seed, RANDOM_UPDATES), step) >> 40);
    settings[SETTING_LOSS_SCALE] = (float)(1 / weight);
    settings[SETTING_REQUESTS] =
        (float)(updater->own.save * REQUEST_TO_SAVE + updater->own.stop * REQUEST_TO_STOP);
    settings[SETTING_LOG_LAYER_DECAY] =
        plan->spec.decays_by_depth ? (float)log(plan->settings.layer_decay) : 0;
    settings[SETTING_AVERAGE_SHARE] = (float)(1 - plan->settings.average_decay);
    Feed feed = {.epoch_key = key, .settings = settings};
    if (!packings_make(updater->packings, update, plan->spec.training, plan->spec.outliers.training,
                       error) ||
        !queue_update(updater, feed, error)) {
        totals->steps--;
        return false;
    }
    totals->examples += selection.count;
    totals->real_tokens += examples_token_count(update);
    for (LayoutKind kind = 0; kind < LAYOUT_KINDS; kind++) {
        const Packing *packing = &updater->packings[kind];
        totals->micro_steps += packing->micro_steps;
        totals->slots +=
            packing->micro_steps * packing->layout.devices * layout_slots(packing->layout);
    }
    return true;
}

void updater_free(Updater *updater) {
    pending_free(&updater->running);
    packings_free(updater->packings);
    examples_free(&updater->update);
    bytes_free(&updater->description);
}

bool updater_check_outcome(const Updater *updater, Error *error) {
    Listener listener = updater->plan->inputs.listener;
    Totals totals = updater->totals;
    if (totals.not_finite > totals.applied) {
        return FAIL_RUN(error,
                        "the gradient was not finite in %zu of %zu updates, so the model is not "
                        "saved; %s",
                        totals.not_finite, totals.steps, not_finite_advice(updater));
    }
    if (totals.applied == 0 && totals.overflows > 0) {
        return FAIL_RUN(error,
                        "all %zu updates overflowed in fp16 while the loss scale was being "
                        "lowered; train for longer, or leave out --fp16",
                        totals.overflows);
    }
    if (totals.overflows > 0) {
        event_note(listener, "%zu of %zu updates were skipped to lower the loss scale of fp16",
                   totals.overflows, totals.steps);
    }
    if (totals.applied == 0) {
        return FAIL_RUN(error,
                        "none of the %zu updates had a label to learn from; train for longer",
                        totals.steps);
    }
    if (totals.without_labels > 0) {
        event_warning(listener, "%zu of %zu updates had no labels and were skipped",
                      totals.without_labels, totals.steps);
    }
    if (totals.not_finite > 0) {
        event_warning(listener,
                      "%zu of %zu updates had gradients that were not finite and were skipped",
                      totals.not_finite, totals.steps);
    }
    return true;
}
