/* AdamW as PyTorch has it. */
#include "optim/optimizer.h"

enum { MEAN, MEAN_SQUARE };

static Dims moment_dims(Dims weight, size_t moment) {
    (void)moment;
    return weight;
}

static Tensor move_towards(Tensor average, Tensor value, Tensor share) {
    return tensor_add(average, tensor_multiply(share, tensor_subtract(value, average)));
}

/* 1 - beta^step */
static Tensor bias_correction(Tensor log_beta, Tensor step) {
    return tensor_negate(tensor_expm1(tensor_multiply(log_beta, step)));
}

static Trained update(Trained old, Tensor gradient, const Tensor *settings, Tensor step) {
    Tensor mean = move_towards(old.moments[MEAN], gradient, settings[SETTING_ONE_MINUS_BETA1]);
    Tensor mean_square = move_towards(old.moments[MEAN_SQUARE], tensor_multiply(gradient, gradient),
                                      settings[SETTING_ONE_MINUS_BETA2]);

    Tensor rate =
        tensor_divide(settings[SETTING_RATE], bias_correction(settings[SETTING_LOG_BETA1], step));
    Tensor unbias = tensor_rsqrt(bias_correction(settings[SETTING_LOG_BETA2], step));
    Tensor spread =
        tensor_add(tensor_multiply(tensor_sqrt(mean_square), unbias), settings[SETTING_EPSILON]);
    Tensor change = tensor_divide(tensor_multiply(mean, rate), spread);
    if (old.decays) {
        change = tensor_add(change, tensor_multiply(old.weight, settings[SETTING_DECAY]));
    }
    return (Trained){tensor_subtract(old.weight, change), {mean, mean_square}, old.decays};
}

const Optimizer ADAMW = {"adamw", 2, moment_dims, update};
