#include "program/update.h"

#include <stdlib.h>
#include <string.h>

#include "program/loss_scale.h"

static Tensor padded(Tensor x, Share share) {
    return share.padding > 0 ? tensor_pad(x, share.axis, 0, share.padding) : x;
}

static Tensor joined(Tensor part, Share share) {
    Tensor x = tensor_gather_replicas(part, share.axis);
    return share.padding > 0
               ? tensor_slice(x, share.axis, 0, tensor_size(x, share.axis) - share.padding)
               : x;
}

Tensor apply_share(const Blueprint *blueprint, size_t parameter, Tensor gradient) {
    Share share = blueprint_share(blueprint, parameter);
    return share.is_split ? tensor_scatter_sum(padded(gradient, share), share.axis) : gradient;
}

static Trained take(const Blueprint *blueprint, Tensor *const *state, size_t index,
                    const Tensor *settings) {
    const Parameter *parameter = parameters_at(blueprint_parameters(blueprint), index);
    Share share = blueprint_share(blueprint, index);
    Tensor weight = state[STATE_WEIGHTS][index];
    Trained trained = {.weight = share.is_split ? tensor_own_part(padded(weight, share), share.axis)
                                                : weight,
                       .decays = parameter->kind == PARAMETER_MATRIX,
                       .optimizer = blueprint_optimizer(blueprint, index),
                       .settings = settings + (parameter->in_head ? SETTINGS_OF_HEAD : 0),
                       .is_part = share.is_split};
    size_t moments = state_moments(blueprint);
    memcpy(trained.moments, state[STATE_OPTIMIZER] + index * moments, moments * sizeof(Tensor));
    return trained;
}

static void put(const Blueprint *blueprint, Tensor *const *state, size_t index, Trained trained) {
    state[STATE_WEIGHTS][index] = trained.is_part
                                      ? joined(trained.weight, blueprint_share(blueprint, index))
                                      : trained.weight;
    size_t moments = state_moments(blueprint);
    memcpy(state[STATE_OPTIMIZER] + index * moments, trained.moments, moments * sizeof(Tensor));
}

Tensor apply_sums(const Blueprint *blueprint, Tensor *const state[STATE_GROUP_COUNT],
                  const Tensor *sums, const Tensor *settings) {
    Graph *graph = tensor_graph(settings[0]);
    size_t parameters = state_count(blueprint, STATE_WEIGHTS);
    Tensor *gradients = graph_tensors(graph, parameters);
    Trained *trained = gradients ? calloc(parameters, sizeof *trained) : NULL;
    if (!trained) {
        return graph_fail(graph, "out of memory");
    }
    Tensor scale = state_count(blueprint, STATE_SCALE) ? loss_scale(state[STATE_SCALE]) : NULL;
    size_t count = 0;
    for (size_t i = 0; i < parameters; i++) {
        if (!blueprint_is_frozen(blueprint, i)) {
            trained[count] = take(blueprint, state, i, settings);
            Tensor sum = trained[count].is_part ? sums[i] : tensor_sum_replicas(sums[i]);
            gradients[count++] = scale ? tensor_divide(sum, scale) : sum;
        }
    }
    Tensor *step_count = &state[STATE_OPTIMIZER][state_count(blueprint, STATE_OPTIMIZER) - 1];
    Tensor norm = optimizer_apply(trained, gradients, count, step_count);
    for (size_t i = 0, next = 0; i < parameters; i++) {
        if (!blueprint_is_frozen(blueprint, i)) {
            put(blueprint, state, i, trained[next++]);
        }
    }
    if (scale) {
        loss_scale_advance(state[STATE_SCALE], norm);
    }
    free(trained);
    return norm;
}
