#include "program/spec.h"

#include "base/sizes.h"
#include "program/loss_scale.h"

ProgramSpec spec_in_layouts(const ProgramSpec *spec, LayoutKind kind) {
    ProgramSpec result = *spec;
    Layouts outliers = kind == LAYOUT_LONG ? spec->outliers : (Layouts){0};
    if (outliers.training.devices > 0) {
        result.training = outliers.training;
        result.examples_per_row = 1;
        result.recomputes = outliers.recomputes;
    }
    if (outliers.evaluation.devices > 0) {
        result.evaluation = outliers.evaluation;
    }
    if (outliers.generation.devices > 0) {
        result.generation = outliers.generation;
    }
    return result;
}

const Parameters *spec_parameters(const ProgramSpec *spec) {
    return &spec->model->parameters;
}

Cost spec_cost(const ProgramSpec *spec) {
    Layout layout = spec->training;
    return model_cost(spec->model,
                      (MicroStep){layout.rows, layout.length, layout.target_length, layout.targets,
                                  spec->compute, spec->recomputes, spec->is_for_cpu,
                                  instructions_compute_in(spec->kernels, spec->compute),
                                  spec->examples_per_row});
}

bool spec_is_frozen(const ProgramSpec *spec, size_t parameter) {
    return parameters_at(spec_parameters(spec), parameter)->frozen;
}

const Optimizer *spec_optimizer(const ProgramSpec *spec, size_t parameter) {
    return parameters_at(spec_parameters(spec), parameter)->in_head ? &spec->head_optimizer
                                                                    : &spec->optimizer;
}

Shard spec_shard(const ProgramSpec *spec, size_t parameter) {
    const Parameter *weight = parameters_at(spec_parameters(spec), parameter);
    Shard shard = {.dims = weight->frozen ? NO_DIMS : weight->dims};
    int64_t devices = (int64_t)spec->training.devices;
    shard.is_split = spec->splits_state && devices > 1 && shard.dims.rank == 2 &&
                     optimizer_can_split(spec_optimizer(spec, parameter));
    if (shard.is_split) {
        int64_t *sizes = shard.dims.at;
        shard.axis = sizes[0] % devices != 0 && (sizes[1] % devices == 0 || sizes[1] > sizes[0]);
        shard.padding = (devices - sizes[shard.axis] % devices) % devices;
        sizes[shard.axis] = (sizes[shard.axis] + shard.padding) / devices;
    }
    return shard;
}

StateGroup state_of_training(const ProgramSpec *spec, size_t parameter) {
    return spec->averages && !spec_is_frozen(spec, parameter) ? STATE_UNAVERAGED : STATE_WEIGHTS;
}

size_t state_moments(const ProgramSpec *spec) {
    return larger(spec->optimizer.moment_count, spec->head_optimizer.moment_count);
}

size_t state_count(const ProgramSpec *spec, StateGroup group) {
    size_t parameters = parameters_count(spec_parameters(spec));
    switch (group) {
    case STATE_WEIGHTS:
        return parameters;
    case STATE_OPTIMIZER:
        return parameters * state_moments(spec) + 1;
    case STATE_SUMS:
        return parameters + 1;
    case STATE_SCALE:
        return spec->compute == DTYPE_F16 ? SCALE_STATE_COUNT : 0;
    case STATE_UNAVERAGED:
        return spec->averages ? parameters : 0;
    default:
        return spec->generation.devices > 0 ? model_cache_count(spec->model) : 0;
    }
}

static Dims moment_dims(const ProgramSpec *spec, size_t parameter, size_t moment) {
    const Optimizer *optimizer = spec_optimizer(spec, parameter);
    return moment < optimizer->moment_count
               ? optimizer_moment_dims(optimizer, spec_shard(spec, parameter).dims, moment)
               : NO_DIMS;
}

Shape state_shape(const ProgramSpec *spec, StateGroup group, size_t index) {
    bool is_last = index + 1 == state_count(spec, group);
    size_t moments = larger(state_moments(spec), 1);
    switch (group) {
    case STATE_WEIGHTS:
        return (Shape){DTYPE_F32, parameters_at(spec_parameters(spec), index)->dims};
    case STATE_OPTIMIZER:
        return is_last ? (Shape){DTYPE_I32, NO_DIMS}
                       : (Shape){DTYPE_F32, moment_dims(spec, index / moments, index % moments)};
    case STATE_SUMS:
        return (Shape){DTYPE_F32, is_last ? NO_DIMS : spec_shard(spec, index).dims};
    case STATE_SCALE:
        return (Shape){DTYPE_F32, NO_DIMS};
    case STATE_UNAVERAGED:
        return (Shape){DTYPE_F32, spec_is_frozen(spec, index)
                                      ? NO_DIMS
                                      : parameters_at(spec_parameters(spec), index)->dims};
    default:
        return (Shape){spec->compute,
                       model_cache_dims(spec->model, spec->generation.cache,
                                        group == STATE_PAST ? ATTEND_SELF : ATTEND_SOURCE)};
    }
}

int64_t state_bytes(const ProgramSpec *spec, StateGroup group) {
    size_t bytes = 0;
    for (size_t i = 0; i < state_count(spec, group); i++) {
        bytes += shape_bytes(state_shape(spec, group, i));
    }
    return (int64_t)bytes;
}
