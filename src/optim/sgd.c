/* SGD as PyTorch has it. Its only moment, if it has momentum, is the velocity. */
#include "optim/rule.h"

/* Weight decay is part of the gradient here, so it gathers momentum too. */
static Tensor full_gradient(Trained trained, Tensor unclipped, Step step) {
    Tensor gradient = tensor_multiply(unclipped, step.shrink);
    Tensor decay = step.settings[SETTING_WEIGHT_DECAY];
    return trained.decays ? tensor_add(gradient, tensor_multiply(trained.weight, decay)) : gradient;
}

static void update_moments(Trained *trained, Tensor unclipped, Step step) {
    if (step.optimizer->moment_count > 0) {
        Tensor one = tensor_scalar(step.number, 1);
        Tensor share = tensor_select(tensor_compare(step.number, EQUAL, one), one,
                                     step.settings[SETTING_ONE_MINUS_DAMPENING]);
        trained->moments[0] =
            tensor_add(tensor_multiply(trained->moments[0], step.settings[SETTING_BETA1]),
                       tensor_multiply(full_gradient(*trained, unclipped, step), share));
    }
}

static Tensor next_weight(Trained trained, Tensor unclipped, Step step) {
    Tensor direction = full_gradient(trained, unclipped, step);
    if (step.optimizer->nesterov) {
        direction = tensor_add(direction,
                               tensor_multiply(trained.moments[0], step.settings[SETTING_BETA1]));
    } else if (step.optimizer->moment_count > 0) {
        direction = trained.moments[0];
    }
    return tensor_subtract(trained.weight, tensor_multiply(direction, step.settings[SETTING_RATE]));
}

const Rule SGD_RULE = {{"momentum_buffer"}, NULL, update_moments, next_weight, NULL};
