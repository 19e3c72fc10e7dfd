/* AdamW as PyTorch has it. */
#include "kernel/kernel.h"
#include "optim/rule.h"

enum { MEAN, MEAN_SQUARE };

static Tensor move_towards(Tensor average, Tensor value, Tensor share) {
    return tensor_add(average, tensor_multiply(share, tensor_subtract(value, average)));
}

/* 1 - beta^step */
static Tensor bias_correction(Tensor log_beta, Tensor step) {
    return tensor_negate(tensor_expm1(tensor_multiply(log_beta, step)));
}

static Tensor unbiased_rate(Step step) {
    return tensor_divide(step.settings[SETTING_RATE],
                         bias_correction(step.settings[SETTING_LOG_BETA1], step.number));
}

static Tensor spread_unbias(Step step) {
    return tensor_rsqrt(bias_correction(step.settings[SETTING_LOG_BETA2], step.number));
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
    Tensor rate = unbiased_rate(step);
    Tensor unbias = spread_unbias(step);
    Tensor spread = tensor_multiply(tensor_sqrt(trained.moments[MEAN_SQUARE]), unbias);
    Tensor change = tensor_divide(tensor_multiply(trained.moments[MEAN], rate),
                                  tensor_add(spread, settings[SETTING_EPSILON]));
    if (trained.decays) {
        change = tensor_add(change, tensor_multiply(trained.weight, settings[SETTING_DECAY]));
    }
    return tensor_subtract(trained.weight, change);
}

static Tensor as_vector(const Tensor *scalars, int count) {
    Tensor places = graph_iota(tensor_graph(scalars[0]), DTYPE_I32, count);
    Tensor vector = scalars[0];
    for (int i = 1; i < count; i++) {
        vector = tensor_select(tensor_compare(places, EQUAL, tensor_scalar(places, i)), scalars[i],
                               vector);
    }
    return vector;
}

static void update_by_kernel(Trained *trained, Tensor unclipped, Step step, Tensor applies) {
    const Tensor *settings = step.settings;
    Tensor numbers[ADAMW_NUMBER_COUNT] = {[ADAMW_APPLIES] = tensor_convert(applies, DTYPE_F32),
                                          [ADAMW_SHRINK] = step.shrink,
                                          [ADAMW_MEAN_SHARE] = settings[SETTING_ONE_MINUS_BETA1],
                                          [ADAMW_SQUARE_SHARE] = settings[SETTING_ONE_MINUS_BETA2],
                                          [ADAMW_EPSILON] = settings[SETTING_EPSILON]};
    numbers[ADAMW_RATE] = unbiased_rate(step);
    numbers[ADAMW_UNBIAS] = spread_unbias(step);
    numbers[ADAMW_DECAY] =
        trained->decays ? settings[SETTING_DECAY] : tensor_scalar(step.number, 0);
    Tensor operands[] = {trained->weight, trained->moments[MEAN], trained->moments[MEAN_SQUARE],
                         unclipped, as_vector(numbers, ADAMW_NUMBER_COUNT)};
    tensor_kernel("adamw", "", operands, 5, NULL, operands, 3);
    trained->weight = operands[0];
    trained->moments[MEAN] = operands[1];
    trained->moments[MEAN_SQUARE] = operands[2];
}

const Rule ADAMW_RULE = {
    {"exp_avg", "exp_avg_sq"}, NULL, update_moments, next_weight, update_by_kernel};
