#include "program/spec.h"

#include "base/sizes.h"
#include "program/loss_scale.h"

const Parameters *blueprint_parameters(const Blueprint *blueprint) {
    return &blueprint->task->setup.model->parameters;
}

Cost blueprint_cost(const Blueprint *blueprint) {
    Layout layout = blueprint->training;
    return model_cost(blueprint->task->setup.model,
                      (MicroStep){layout.rows, layout.length, layout.target_length, layout.targets,
                                  blueprint->compute, blueprint->recomputes});
}

bool blueprint_is_frozen(const Blueprint *blueprint, size_t parameter) {
    return parameters_at(blueprint_parameters(blueprint), parameter)->frozen;
}

const Optimizer *blueprint_optimizer(const Blueprint *blueprint, size_t parameter) {
    return parameters_at(blueprint_parameters(blueprint), parameter)->in_head
               ? &blueprint->head_optimizer
               : &blueprint->optimizer;
}

Share blueprint_share(const Blueprint *blueprint, size_t parameter) {
    const Parameter *weight = parameters_at(blueprint_parameters(blueprint), parameter);
    Share share = {.dims = weight->frozen ? NO_DIMS : weight->dims};
    int64_t devices = (int64_t)blueprint->training.devices;
    share.is_split = blueprint->splits_state && devices > 1 && share.dims.rank == 2 &&
                     optimizer_can_split(blueprint_optimizer(blueprint, parameter));
    if (share.is_split) {
        int64_t *sizes = share.dims.at;
        share.axis = sizes[0] % devices != 0 && (sizes[1] % devices == 0 || sizes[1] > sizes[0]);
        share.padding = (devices - sizes[share.axis] % devices) % devices;
        sizes[share.axis] = (sizes[share.axis] + share.padding) / devices;
    }
    return share;
}

size_t state_moments(const Blueprint *blueprint) {
    return larger(blueprint->optimizer.moment_count, blueprint->head_optimizer.moment_count);
}

size_t state_count(const Blueprint *blueprint, StateGroup group) {
    size_t parameters = parameters_count(blueprint_parameters(blueprint));
    switch (group) {
    case STATE_WEIGHTS:
        return parameters;
    case STATE_OPTIMIZER:
        return parameters * state_moments(blueprint) + 1;
    case STATE_SUMS:
        return parameters + 1;
    case STATE_SCALE:
        return blueprint->compute == DTYPE_F16 ? SCALE_STATE_COUNT : 0;
    default:
        return blueprint->generation.devices > 0 ? model_cache_count(blueprint->task->setup.model)
                                                 : 0;
    }
}

static Dims moment_dims(const Blueprint *blueprint, size_t parameter, size_t moment) {
    const Optimizer *optimizer = blueprint_optimizer(blueprint, parameter);
    return moment < optimizer->moment_count
               ? optimizer_moment_dims(optimizer, blueprint_share(blueprint, parameter).dims,
                                       moment)
               : NO_DIMS;
}

Shape state_shape(const Blueprint *blueprint, StateGroup group, size_t index) {
    bool is_last = index + 1 == state_count(blueprint, group);
    size_t moments = larger(state_moments(blueprint), 1);
    switch (group) {
    case STATE_WEIGHTS:
        return (Shape){DTYPE_F32, parameters_at(blueprint_parameters(blueprint), index)->dims};
    case STATE_OPTIMIZER:
        return is_last
                   ? (Shape){DTYPE_I32, NO_DIMS}
                   : (Shape){DTYPE_F32, moment_dims(blueprint, index / moments, index % moments)};
    case STATE_SUMS:
        return (Shape){DTYPE_F32, is_last ? NO_DIMS : blueprint_share(blueprint, index).dims};
    case STATE_SCALE:
        return (Shape){DTYPE_F32, NO_DIMS};
    default:
        return (Shape){blueprint->compute,
                       model_cache_dims(blueprint->task->setup.model, blueprint->generation.cache,
                                        group == STATE_PAST ? ATTEND_SELF : ATTEND_SOURCE)};
    }
}

int64_t state_bytes(const Blueprint *blueprint, StateGroup group) {
    size_t bytes = 0;
    for (size_t i = 0; i < state_count(blueprint, group); i++) {
        bytes += shape_bytes(state_shape(blueprint, group, i));
    }
    return (int64_t)bytes;
}
