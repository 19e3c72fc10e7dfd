#include "program/update.h"

#include <stdlib.h>
#include <string.h>

#include "program/loss_scale.h"

static Tensor padded(Tensor x, Shard shard) {
    return shard.padding > 0 ? tensor_pad(x, shard.axis, 0, shard.padding) : x;
}

static Tensor joined(Tensor part, Shard shard) {
    Tensor x = tensor_gather_replicas(part, shard.axis);
    return shard.padding > 0
               ? tensor_slice(x, shard.axis, 0, tensor_size(x, shard.axis) - shard.padding)
               : x;
}

Tensor update_shard_gradient(const ProgramSpec *spec, size_t parameter, Tensor gradient) {
    Shard shard = spec_shard(spec, parameter);
    return shard.is_split ? tensor_scatter_sum(padded(gradient, shard), shard.axis) : gradient;
}

static Trained take(const ProgramSpec *spec, Tensor *const *state, size_t index,
                    const Tensor *settings) {
    const Parameter *parameter = parameters_at(spec_parameters(spec), index);
    Shard shard = spec_shard(spec, index);
    Tensor weight = state[STATE_WEIGHTS][index];
    Trained trained = {.weight = shard.is_split ? tensor_own_part(padded(weight, shard), shard.axis)
                                                : weight,
                       .decays = parameter->kind == PARAMETER_MATRIX,
                       .optimizer = spec_optimizer(spec, index),
                       .settings = settings + (parameter->in_head ? SETTINGS_OF_HEAD : 0),
                       .is_part = shard.is_split};
    size_t moments = state_moments(spec);
    memcpy(trained.moments, state[STATE_OPTIMIZER] + index * moments, moments * sizeof(Tensor));
    return trained;
}

static void put(const ProgramSpec *spec, Tensor *const *state, size_t index, Trained trained) {
    state[STATE_WEIGHTS][index] =
        trained.is_part ? joined(trained.weight, spec_shard(spec, index)) : trained.weight;
    size_t moments = state_moments(spec);
    memcpy(state[STATE_OPTIMIZER] + index * moments, trained.moments, moments * sizeof(Tensor));
}

Tensor update_weights(const ProgramSpec *spec, Tensor *const state[STATE_GROUP_COUNT],
                      const Tensor *sums, const Tensor *settings) {
    Graph *graph = tensor_graph(settings[0]);
    size_t parameters = state_count(spec, STATE_WEIGHTS);
    Tensor *gradients = graph_tensors(graph, parameters);
    Trained *trained = gradients ? calloc(parameters, sizeof *trained) : NULL;
    if (!trained) {
        return graph_fail(graph, "out of memory");
    }
    Tensor scale = state_count(spec, STATE_SCALE) ? loss_scale(state[STATE_SCALE]) : NULL;
    size_t count = 0;
    for (size_t i = 0; i < parameters; i++) {
        if (!spec_is_frozen(spec, i)) {
            trained[count] = take(spec, state, i, settings);
            Tensor sum = trained[count].is_part ? sums[i] : tensor_sum_replicas(sums[i]);
            gradients[count++] = scale ? tensor_divide(sum, scale) : sum;
        }
    }
    Tensor *step_count = &state[STATE_OPTIMIZER][state_count(spec, STATE_OPTIMIZER) - 1];
    Tensor norm = optimizer_apply(trained, gradients, count, step_count);
    for (size_t i = 0, next = 0; i < parameters; i++) {
        if (!spec_is_frozen(spec, i)) {
            put(spec, state, i, trained[next++]);
        }
    }
    if (scale) {
        loss_scale_advance(state[STATE_SCALE], norm);
    }
    free(trained);
    return norm;
}
