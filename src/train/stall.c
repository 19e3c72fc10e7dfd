#include "train/stall.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "train/advice.h"

enum { UPDATES_BETWEEN_READINGS = 100, LARGEST_PROBE = 1 << 20 };

static const double ENOUGH_EFFORT = 10;
static const double ENOUGH_FOR_A_WHOLE_RUN = 1;
static const double PLATEAU_SHARE = 0.1; /* of the effort so far */
static const double SAME_LOSS = 1e-5;    /* relative */
static const float TYPICAL_WEIGHT = 0.1F;

static const Parameters *parameters_of(const StallWatch *watch) {
    return &watch->plan->spec.model->parameters;
}

static size_t size_of(const Parameters *parameters, size_t index) {
    return dims_product(parameters_at(parameters, index)->dims);
}

/* Of each of four classes, the smallest: matrices and vectors, in the body and in the head.
 * A class that the model lacks gets the smallest parameter of all. None is frozen. */
static size_t choose_probe(const Parameters *parameters, bool matrix, bool in_head) {
    size_t best = 0;
    int best_merit = -1;
    for (size_t i = 0; i < parameters_count(parameters); i++) {
        const Parameter *parameter = parameters_at(parameters, i);
        bool fits = (parameter->dims.rank > 1) == matrix && parameter->in_head == in_head;
        int merit = parameter->frozen ? 0 : 1 + fits;
        if (merit == best_merit ? size_of(parameters, i) < size_of(parameters, best)
                                : merit > best_merit) {
            best = i;
            best_merit = merit;
        }
    }
    return best;
}

static bool read_probes(const StallWatch *watch, const Engine *engine, float *values,
                        Error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < STALL_PROBES; i++) {
        StateGroup group = state_of_training(&engine->spec, watch->probes[i]);
        Shape shape = state_shape(&engine->spec, group, watch->probes[i]);
        ok = array_read(engine->state[group][watch->probes[i]], 0, shape, values, error);
        values += dims_product(shape.dims);
    }
    return ok;
}

bool stall_open(StallWatch *watch, const Plan *plan, const Engine *engine, Error *error) {
    *watch = (StallWatch){.plan = plan};
    const Parameters *parameters = parameters_of(watch);
    for (size_t i = 0; i < STALL_PROBES; i++) {
        size_t probe = choose_probe(parameters, i % 2, i / 2);
        /* A head's only matrix can be as large as the vocabulary. */
        bool is_small = size_of(parameters, probe) <= LARGEST_PROBE;
        watch->probes[i] = is_small ? probe : watch->probes[0];
        watch->probe_size += size_of(parameters, watch->probes[i]);
    }
    watch->values = calloc(2 * watch->probe_size, sizeof *watch->values);
    return watch->values ? read_probes(watch, engine, watch->values, error) : FAIL_MEMORY(error);
}

void stall_free(StallWatch *watch) {
    free(watch->values);
    watch->values = NULL;
}

/* Whether a healthy run would have changed between the two. */
static bool is_long_enough(const StallWatch *watch, Totals then, Totals now, bool is_first) {
    bool is_whole_run = is_first && now.steps == watch->plan->steps;
    return now.effort - then.effort >= (is_whole_run ? ENOUGH_FOR_A_WHOLE_RUN : ENOUGH_EFFORT);
}

bool stall_weights_are_due(const StallWatch *watch, Totals totals) {
    Totals then = watch->read_at;
    bool is_time = then.steps == 0 || totals.steps - then.steps >= UPDATES_BETWEEN_READINGS;
    return !watch->warned_of_weights && (totals.steps == watch->plan->steps ||
                                         (is_time && is_long_enough(watch, then, totals, false)));
}

/* By more than the rounding of a typical weight, as a bias near zero still moves when steps are too
 * small for all other weights. */
static bool any_moved(const float *before, const float *after, size_t count) {
    size_t i = 0;
    while (i < count &&
           fabsf(after[i] - before[i]) <= FLT_EPSILON * (fabsf(before[i]) + TYPICAL_WEIGHT)) {
        i++;
    }
    return i < count;
}

static void warn(const StallWatch *watch, Totals totals, Bytes *text) {
    advice_on_stall(watch->plan, totals, text);
    event_warning(watch->plan->inputs.listener, "%s", bytes_text(text));
    bytes_free(text);
}

bool stall_check_weights(StallWatch *watch, const Engine *engine, Totals totals, Error *error) {
    if (!is_long_enough(watch, watch->read_at, totals, watch->read_at.steps == 0)) {
        return true;
    }
    float *fresh = watch->values + watch->probe_size;
    if (!read_probes(watch, engine, fresh, error)) {
        return false;
    }
    if (!any_moved(watch->values, fresh, watch->probe_size)) {
        Bytes text = {0};
        bytes_printf(&text,
                     "the weights have stopped changing: updates %zu to %zu did not move the "
                     "tensors that are watched, though the learning rate was not zero. ",
                     watch->read_at.steps + 1, totals.steps);
        warn(watch, totals, &text);
        watch->warned_of_weights = true;
    }
    memcpy(watch->values, fresh, watch->probe_size * sizeof *fresh);
    watch->read_at = totals;
    return true;
}

void stall_check_loss(StallWatch *watch, Totals totals, double loss) {
    if (watch->same_losses == 0 || fabs(loss - watch->loss) > SAME_LOSS * fabs(watch->loss)) {
        watch->loss_has_moved = watch->same_losses > 0;
        watch->loss = loss;
        watch->loss_at = totals;
        watch->same_losses = 1;
        return;
    }
    watch->same_losses++;
    /* A loss that has moved before can repeat by chance, or rest briefly at its minimum. */
    bool is_lasting = watch->same_losses >= 3 &&
                      totals.effort - watch->loss_at.effort >= PLATEAU_SHARE * totals.effort;
    if (!watch->warned_of_loss && (is_lasting || !watch->loss_has_moved) &&
        is_long_enough(watch, watch->loss_at, totals, !watch->loss_has_moved)) {
        Bytes text = {0};
        bytes_printf(&text,
                     "the validation loss %s: it was %.5g at all %zu evaluations from update %zu "
                     "to %zu, though the learning rate was not zero. ",
                     watch->loss_has_moved ? "has stopped changing" : "has not changed at all",
                     loss, watch->same_losses, watch->loss_at.steps, totals.steps);
        warn(watch, totals, &text);
        watch->warned_of_loss = true;
    }
}
