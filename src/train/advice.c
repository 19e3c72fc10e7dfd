#include "train/advice.h"

#include <math.h>

static const struct {
    const char *name;
    double low_rate; /* below it, the rate is a likely cause of a stall */
    const char *usual_rates;
} OPTIMIZERS[OPTIMIZER_COUNT] = {
    [OPTIMIZER_ADAMW] = {"AdamW", 1e-6, "2e-5 to 3e-4"},
    [OPTIMIZER_ADAFACTOR] = {"Adafactor", 1e-4, "1e-4 to 1e-3"},
    [OPTIMIZER_SGD] = {"SGD", 1e-3, "1e-3 to 1e-1"},
};

static const double LOW_SCALED_RATE = 1e-3;
static const double NOTABLE_SHARE = 0.05;

static double highest_rate(const Plan *plan) {
    double highest = 0;
    const Schedule *schedule = plan_main_schedule(plan);
    for (size_t done = 0; done < plan->steps && highest < schedule->peak; done++) {
        highest = fmax(highest, optimizer_rate(plan_main_optimizer(plan),
                                               schedule_rate(schedule, done), done + 1));
    }
    return highest;
}

/* Appends nothing unless the rate is far below what the optimizer usually gets. */
static void describe_low_rate(const Plan *plan, Bytes *text) {
    const Optimizer *optimizer = plan_main_optimizer(plan);
    double rate = optimizer->relative_step ? highest_rate(plan) : optimizer->peak_rate;
    if (rate >=
        (optimizer->scale_parameter ? LOW_SCALED_RATE : OPTIMIZERS[optimizer->kind].low_rate)) {
        return;
    }
    if (optimizer->relative_step) {
        bytes_printf(text,
                     "With warmup_init, Adafactor's rate only reaches %g in this run; leave "
                     "warmup_init out of --optim_args, or train for longer",
                     rate);
    } else if (optimizer->scale_parameter) {
        bytes_printf(text,
                     "With scale_parameter, Adafactor multiplies the rate of %g by each tensor's "
                     "size, which leaves very small steps; try --learning_rate 1e-2, or "
                     "scale_parameter=False with 1e-3",
                     rate);
    } else {
        bytes_printf(text, "The rate of %g is low for %s; try a --learning_rate of %s", rate,
                     OPTIMIZERS[optimizer->kind].name, OPTIMIZERS[optimizer->kind].usual_rates);
    }
}

static void warn_of_slow_average(const Plan *plan) {
    double decay = plan->settings.average_decay;
    double untrained = pow(decay, (double)plan->steps - 1);
    double usual = 1 - fmin(0.5, pow(10, ceil(log10(5 / (double)plan->steps))));
    if (plan->spec.averages && plan->steps > 1 && untrained > NOTABLE_SHARE && usual < decay) {
        event_warning(plan->inputs.listener,
                      "after all %zu updates, --ema_decay %g leaves %.0f%% of the average to the "
                      "weights of the first; try %.10g",
                      plan->steps, decay, 100 * untrained, usual);
    }
}

void advice_before_training(const Plan *plan) {
    warn_of_slow_average(plan);
    Listener listener = plan->inputs.listener;
    Bytes text = {0};
    if (highest_rate(plan) == 0) {
        event_warning(listener, "the learning rate is zero at every update, so nothing "
                                "will be learnt; check --learning_rate and the warm-up");
    } else if (plan_main_optimizer(plan)->kind != OPTIMIZER_ADAMW) { /* whose rate is the default */
        describe_low_rate(plan, &text);
    }
    if (text.size > 0) {
        event_note(listener, "%s", bytes_text(&text));
    }
    bytes_free(&text);
}

/* Starts a sentence, after those that follow the first `start` bytes. */
static Bytes *next_cause(Bytes *text, size_t start) {
    bytes_printf(text, "%s", text->size > start ? ". " : "");
    return text;
}

void advice_on_stall(const Plan *plan, Totals totals, Bytes *text) {
    const Optimizer *optimizer = plan_main_optimizer(plan);
    size_t start = text->size;
    describe_low_rate(plan, text);
    if (totals.norm < 1e-6) {
        bytes_printf(next_cause(text, start),
                     "The gradient's norm is only %g: either the training data is already fitted, "
                     "or its labels teach nothing, which `packtrain inspect` would show",
                     totals.norm);
    }
    if (optimizer->max_norm > 0 && optimizer->max_norm < 1e-2) {
        bytes_printf(next_cause(text, start),
                     "--max_grad_norm %g leaves little of the gradient; try 1",
                     optimizer->max_norm);
    }
    if (optimizer->kind == OPTIMIZER_ADAMW && optimizer->epsilon > 1e-4) {
        bytes_printf(next_cause(text, start), "--adam_epsilon %g outweighs the gradient; try 1e-8",
                     optimizer->epsilon);
    }
    if (optimizer->kind == OPTIMIZER_ADAFACTOR &&
        (optimizer->epsilon > 1e-8 || optimizer->clip_threshold < 1e-2)) {
        bytes_printf(next_cause(text, start),
                     "eps1=%g and clip_threshold=%g in --optim_args shrink the updates; try 1e-30 "
                     "and 1",
                     optimizer->epsilon, optimizer->clip_threshold);
    }
    if (text->size == start) {
        bytes_printf(text,
                     "Either the model has converged and fewer updates would do, or its steps are "
                     "too small: %s usually gets a --learning_rate of %s",
                     OPTIMIZERS[optimizer->kind].name, OPTIMIZERS[optimizer->kind].usual_rates);
    }
}
