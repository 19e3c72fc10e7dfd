#include "optim/optimizer.h"

#include <float.h>
#include <math.h>

#include "optim/rule.h"
#include "optim/squares.h"

static const Rule *const RULES[OPTIMIZER_COUNT] = {[OPTIMIZER_ADAMW] = &ADAMW_RULE,
                                                   [OPTIMIZER_ADAFACTOR] = &ADAFACTOR_RULE,
                                                   [OPTIMIZER_SGD] = &SGD_RULE};

double optimizer_rate(const Optimizer *optimizer, double scheduled, size_t number) {
    if (!optimizer->relative_step) {
        return scheduled;
    }
    double limit =
        optimizer->warmup_init ? RELATIVE_RATE_RISE * (double)number : RELATIVE_RATE_LIMIT;
    return fmin(limit, 1 / sqrt((double)number));
}

void optimizer_settings(const Optimizer *optimizer, double scheduled,
                        float settings[SETTING_COUNT]) {
    settings[SETTING_RATE] = (float)scheduled;
    settings[SETTING_WEIGHT_DECAY] = (float)optimizer->weight_decay;
    settings[SETTING_DECAY] = (float)(scheduled * optimizer->weight_decay);
    settings[SETTING_MAX_NORM] = optimizer->max_norm > 0 ? (float)optimizer->max_norm : INFINITY;
    settings[SETTING_EPSILON] = (float)fmax(optimizer->epsilon, FLT_MIN);
    settings[SETTING_BETA1] = (float)optimizer->beta1;
    settings[SETTING_ONE_MINUS_BETA1] = (float)(1 - optimizer->beta1);
    settings[SETTING_ONE_MINUS_BETA2] = (float)(1 - optimizer->beta2);
    settings[SETTING_LOG_BETA1] = (float)log(fmax(optimizer->beta1, DBL_MIN));
    settings[SETTING_LOG_BETA2] = (float)log(fmax(optimizer->beta2, DBL_MIN));
    settings[SETTING_LEAST_SCALE] = (float)optimizer->least_scale;
    settings[SETTING_CLIP_THRESHOLD] = (float)optimizer->clip_threshold;
    settings[SETTING_DECAY_RATE] = (float)optimizer->decay_rate;
    settings[SETTING_ONE_MINUS_DAMPENING] = (float)(1 - optimizer->dampening);
}

const char *optimizer_moment_name(const Optimizer *optimizer, size_t moment) {
    return RULES[optimizer->kind]->moment_names[moment];
}

Dims optimizer_moment_dims(const Optimizer *optimizer, Dims weight, size_t moment) {
    const Rule *rule = RULES[optimizer->kind];
    return rule->moment_dims ? rule->moment_dims(weight, moment) : weight;
}

bool optimizer_can_split(const Optimizer *optimizer) {
    return !RULES[optimizer->kind]->moment_dims;
}

static Tensor joint_norm(const Trained *trained, const Tensor *gradients, size_t count) {
    Tensor whole = tensor_scalar(gradients[0], 0);
    Tensor parts = NULL;
    for (size_t i = 0; i < count; i++) {
        Tensor squares = squares_of_all(gradients[i]);
        Tensor *sum = trained[i].is_part ? &parts : &whole;
        *sum = *sum ? tensor_add(*sum, squares) : squares;
    }
    return tensor_sqrt(parts ? tensor_add(whole, tensor_sum_replicas(parts)) : whole);
}

Tensor optimizer_apply(Trained *trained, const Tensor *gradients, size_t count,
                       Tensor *step_count) {
    Tensor norm = joint_norm(trained, gradients, count);
    Tensor finite = tensor_is_finite(norm);
    Tensor excess = tensor_divide(tensor_plus(norm, 1e-6), trained[0].settings[SETTING_MAX_NORM]);
    Tensor shrink =
        tensor_divide(tensor_scalar(norm, 1), tensor_maximum(excess, tensor_scalar(norm, 1)));
    Tensor next_count = tensor_plus(*step_count, 1);
    Tensor number = tensor_convert(next_count, DTYPE_F32);
    for (size_t i = 0; i < count; i++) {
        const Optimizer *optimizer = trained[i].optimizer;
        const Rule *rule = RULES[optimizer->kind];
        Step step = {optimizer, trained[i].settings, number, shrink};
        if (rule->update_by_kernel && graph_has_kernels(tensor_graph(norm), DTYPE_F32)) {
            rule->update_by_kernel(&trained[i], gradients[i], step, finite);
            continue;
        }
        Trained next = trained[i];
        rule->update_moments(&next, gradients[i], step);
        for (size_t moment = 0; moment < optimizer->moment_count; moment++) {
            trained[i].moments[moment] =
                tensor_select(finite, next.moments[moment], trained[i].moments[moment]);
        }
        Tensor weight = rule->next_weight(trained[i], gradients[i], step);
        trained[i].weight = tensor_select(finite, weight, trained[i].weight);
    }
    *step_count = tensor_select(finite, next_count, *step_count);
    return norm;
}
