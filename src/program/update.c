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

/* Whether a device has the whole weight, but updates only its part. */
static bool updates_part(const ProgramSpec *spec, size_t parameter) {
    return spec_shard(spec, parameter).is_split && !spec_weight_shard(spec, parameter).is_split;
}

Tensor update_shard_gradient(const ProgramSpec *spec, size_t parameter, Tensor gradient) {
    Shard shard = spec_shard(spec, parameter);
    return updates_part(spec, parameter) ? tensor_scatter_sum(padded(gradient, shard), shard.axis)
                                         : gradient;
}

static const Tensor *settings_of(const ProgramSpec *spec, const Parameter *parameter,
                                 const Tensor *all) {
    const Tensor *shared = all + (parameter->in_head ? SETTINGS_OF_HEAD : 0);
    Tensor *own = spec->decays_by_depth && parameter->depth > 0
                      ? graph_tensors(tensor_graph(all[0]), SETTING_COUNT)
                      : NULL;
    if (!own) {
        return shared;
    }
    Tensor factor =
        tensor_exp(tensor_times(all[SETTING_LOG_LAYER_DECAY], (double)parameter->depth));
    memcpy(own, shared, SETTING_COUNT * sizeof(Tensor));
    own[SETTING_RATE] = tensor_multiply(own[SETTING_RATE], factor);
    own[SETTING_DECAY] = tensor_multiply(own[SETTING_DECAY], factor);
    return own;
}

static Trained take(const ProgramSpec *spec, Tensor *const *state, size_t index,
                    const Tensor *settings) {
    const Parameter *parameter = parameters_at(spec_parameters(spec), index);
    Shard shard = spec_shard(spec, index);
    Tensor weight = state[state_of_training(spec, index)][index];
    Trained trained = {.weight = updates_part(spec, index)
                                     ? tensor_own_part(padded(weight, shard), shard.axis)
                                     : weight,
                       .decays = parameter->kind == PARAMETER_MATRIX,
                       .optimizer = spec_optimizer(spec, index),
                       .settings = settings_of(spec, parameter, settings),
                       .is_part = shard.is_split};
    size_t moments = state_moments(spec);
    memcpy(trained.moments, state[STATE_OPTIMIZER] + index * moments, moments * sizeof(Tensor));
    return trained;
}

static void put(const ProgramSpec *spec, Tensor *const *state, size_t index, Trained trained) {
    state[state_of_training(spec, index)][index] =
        updates_part(spec, index) ? joined(trained.weight, spec_shard(spec, index))
                                  : trained.weight;
    size_t moments = state_moments(spec);
    memcpy(state[STATE_OPTIMIZER] + index * moments, trained.moments, moments * sizeof(Tensor));
}

/* As PyTorch's AveragedModel, it starts as the weights after the first update. An update that is
 * skipped leaves it as it is. */
static void average(const ProgramSpec *spec, Tensor *const *state, Tensor share, Tensor step_count,
                    Tensor norm) {
    Tensor one = tensor_scalar(share, 1);
    share = tensor_select(tensor_compare(tensor_convert(step_count, DTYPE_F32), EQUAL, one), one,
                          share);
    share = tensor_select(tensor_is_finite(norm), share, tensor_scalar(share, 0));
    for (size_t i = 0; i < state_count(spec, STATE_UNAVERAGED); i++) {
        if (!spec_is_frozen(spec, i)) {
            Tensor *mean = &state[STATE_WEIGHTS][i];
            Tensor gap = tensor_subtract(state[STATE_UNAVERAGED][i], *mean);
            *mean = tensor_add(*mean, tensor_multiply(gap, share));
        }
    }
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
    if (spec->averages) {
        average(spec, state, settings[SETTING_AVERAGE_SHARE], *step_count, norm);
    }
    if (scale) {
        loss_scale_advance(state[STATE_SCALE], norm);
    }
    free(trained);
    return norm;
}
