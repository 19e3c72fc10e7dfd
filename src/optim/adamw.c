/* AdamW as PyTorch has it. */
#include "optim/rule.h"

enum { MEAN, MEAN_SQUARE };

static Tensor move_towards(Tensor average, Tensor value, Tensor share) {
    return tensor_add(average, tensor_multiply(share, tensor_subtract(value, average)));
}

/* 1 - beta^step */
static Tensor bias_correction(Tensor log_beta, Tensor step) {
    return tensor_negate(tensor_expm1(tensor_multiply(log_beta, step)));
}

static void update_moments(Trained *trained, Tensor unclipped, Step step) {
    const Tensor *settings = step.settings;
    Tensor gradient = tensor_multiply(unclipped, step.shrink);
    Tensor *moments = trained->moments;
    moments[MEAN] = move_towards(moments[MEAN], gradient, settings[SETTING_ONE_MINUS_BETA1]);
    moments[MEAN_SQUARE] = move_towards(moments[MEAN_SQUARE], tensor_multiply(gradient, gradient),
                                        settings[SETTING_ONE_MINUS_BETA2]);
}

static Tensor next_weight(Trained trained, Tensor unclipped, Step step) {
    (void)unclipped;
    const Tensor *settings = step.settings;
    Tensor rate = tensor_divide(settings[SETTING_RATE],
                                bias_correction(settings[SETTING_LOG_BETA1], step.number));
    Tensor unbias = tensor_rsqrt(bias_correction(settings[SETTING_LOG_BETA2], step.number));
    Tensor spread = tensor_multiply(tensor_sqrt(trained.moments[MEAN_SQUARE]), unbias);
    Tensor change = tensor_divide(tensor_multiply(trained.moments[MEAN], rate),
                                  tensor_add(spread, settings[SETTING_EPSILON]));
    if (trained.decays) {
        change = tensor_add(change, tensor_multiply(trained.weight, settings[SETTING_DECAY]));
    }
    return tensor_subtract(trained.weight, change);
}

const Rule ADAMW_RULE = {{"exp_avg", "exp_avg_sq"}, NULL, update_moments, next_weight};
