#include "program/spec.h"

#include "base/sizes.h"
#include "program/joint_loss.h"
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

bool spec_trains(const ProgramSpec *spec, size_t parameter) {
    return spec->training.devices > 0 && !spec_is_frozen(spec, parameter);
}

/* LoRA's factors are too small to be worth gathering. */
Shard spec_weight_shard(const ProgramSpec *spec, size_t parameter) {
    const Parameter *weight = parameters_at(spec_parameters(spec), parameter);
    bool can_split = !weight->is_factor && (!spec_trains(spec, parameter) ||
                                            optimizer_can_split(spec_optimizer(spec, parameter)));
    return shard_over(weight->dims, can_split ? spec->weight_parts : 1);
}

Shard spec_shard(const ProgramSpec *spec, size_t parameter) {
    const Parameter *weight = parameters_at(spec_parameters(spec), parameter);
    bool splits = (spec->splits_state || spec_weight_shard(spec, parameter).is_split) &&
                  optimizer_can_split(spec_optimizer(spec, parameter));
    return shard_over(weight->frozen ? NO_DIMS : weight->dims, splits ? spec->training.devices : 1);
}

Shape spec_whole_weight(const ProgramSpec *spec, size_t parameter) {
    const Parameter *weight = parameters_at(spec_parameters(spec), parameter);
    bool is_only_rounded = spec->compute == DTYPE_BF16 && weight->is_linear && !weight->in_head;
    bool is_narrow = !spec->widens_weights && !spec_trains(spec, parameter) &&
                     weight->dims.rank == 2 && (weight->is_bf16 || is_only_rounded);
    return (Shape){is_narrow ? DTYPE_BF16 : DTYPE_F32, weight->dims};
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
    case STATE_JOINT:
        return spec->objective.joint_loss ? JOINT_COUNT : 0;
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
        return (Shape){spec_whole_weight(spec, index).dtype, spec_weight_shard(spec, index).dims};
    case STATE_OPTIMIZER:
        return is_last ? (Shape){DTYPE_I32, NO_DIMS}
                       : (Shape){DTYPE_F32, moment_dims(spec, index / moments, index % moments)};
    case STATE_SUMS:
        return (Shape){DTYPE_F32, is_last ? NO_DIMS : spec_shard(spec, index).dims};
    case STATE_SCALE:
        return (Shape){DTYPE_F32, NO_DIMS};
    case STATE_UNAVERAGED:
        return (Shape){DTYPE_F32,
                       spec_is_frozen(spec, index) ? NO_DIMS : spec_weight_shard(spec, index).dims};
    case STATE_JOINT:
        return (Shape){DTYPE_F32, index == JOINT_LOSS ? NO_DIMS
                                                      : DIMS((int64_t)spec->update.examples,
                                                             model_vector_width(spec->model))};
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
