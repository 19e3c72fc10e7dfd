#include "optim/optimizer.h"

#include <float.h>
#include <math.h>

#include "base/strings.h"

static const Optimizer *const OPTIMIZERS[] = {&ADAMW};

const Optimizer *optimizer_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(OPTIMIZERS); i++) {
        if (string_equal(OPTIMIZERS[i]->name, name)) {
            return OPTIMIZERS[i];
        }
    }
    return NULL;
}

void optimizer_settings(const Options *options, double rate, float settings[SETTING_COUNT]) {
    settings[SETTING_RATE] = (float)rate;
    settings[SETTING_DECAY] = (float)(rate * options->weight_decay);
    settings[SETTING_MAX_NORM] =
        options->max_grad_norm > 0 ? (float)options->max_grad_norm : INFINITY;
    settings[SETTING_EPSILON] = (float)fmax(options->adam_epsilon, FLT_MIN);
    settings[SETTING_ONE_MINUS_BETA1] = (float)(1 - options->adam_beta1);
    settings[SETTING_ONE_MINUS_BETA2] = (float)(1 - options->adam_beta2);
    settings[SETTING_LOG_BETA1] = (float)log(fmax(options->adam_beta1, DBL_MIN));
    settings[SETTING_LOG_BETA2] = (float)log(fmax(options->adam_beta2, DBL_MIN));
}

/* A matrix goes through a product, as XLA's CPU backend would store all its squares first. */
static Tensor sum_of_squares(Tensor x) {
    bool is_matrix = tensor_shape(x).dims.rank == 2;
    return tensor_sum_all(is_matrix ? tensor_einsum("ij,ij->i", x, x) : tensor_multiply(x, x));
}

static Tensor joint_norm(Graph *graph, const Tensor *gradients, size_t count) {
    Tensor squares = graph_constant(graph, DTYPE_F32, 0);
    for (size_t i = 0; i < count; i++) {
        squares = tensor_add(squares, sum_of_squares(gradients[i]));
    }
    return tensor_sqrt(squares);
}

Tensor optimizer_apply(const Optimizer *optimizer, Trained *trained, const Tensor *gradients,
                       size_t count, const Tensor *settings, Tensor *step_count) {
    Tensor norm = joint_norm(tensor_graph(*step_count), gradients, count);
    Tensor finite = tensor_is_finite(norm);
    Tensor excess = tensor_divide(tensor_plus(norm, 1e-6), settings[SETTING_MAX_NORM]);
    Tensor shrink =
        tensor_divide(tensor_scalar(norm, 1), tensor_maximum(excess, tensor_scalar(norm, 1)));
    Tensor next_count = tensor_plus(*step_count, 1);
    Tensor step = tensor_convert(next_count, DTYPE_F32);
    for (size_t i = 0; i < count; i++) {
        Tensor gradient = tensor_multiply(gradients[i], shrink);
        Trained next = trained[i];
        optimizer->update_moments(&next, gradient, settings);
        for (size_t moment = 0; moment < optimizer->moment_count; moment++) {
            trained[i].moments[moment] =
                tensor_select(finite, next.moments[moment], trained[i].moments[moment]);
        }
        Tensor weight = optimizer->next_weight(trained[i], gradient, settings, step);
        trained[i].weight = tensor_select(finite, weight, trained[i].weight);
    }
    *step_count = tensor_select(finite, next_count, *step_count);
    return norm;
}
