#include "plan/plan.h"

#include <math.h>

#include "base/sizes.h"
#include "plan/generation.h"
#include "plan/intervals.h"
#include "plan/time_model.h"

enum { EVALUATION_RUN = 4096 }; /* examples */

static size_t count_replicas(BatchSize batch, size_t devices) {
    return batch.replicas > 0 ? batch.replicas : devices;
}

size_t plan_global_batch(BatchSize batch, size_t devices) {
    return batch.per_device * batch.accumulation * count_replicas(batch, devices);
}

static Sampler *training_sampler(const Plan *plan, const Dataset *dataset, Error *error) {
    SamplerSettings sampling = plan->settings.sampling;
    sampling.batch = plan->global_batch;
    return sampler_new(dataset, sampling, error);
}

static size_t steps_of(const PlanSettings *settings, const Sampler *sampler) {
    return settings->max_steps > 0
               ? settings->max_steps
               : (size_t)ceil(settings->epochs * (double)sampler_updates_per_epoch(sampler));
}

static bool count_steps(Plan *plan, Error *error) {
    const PlanSettings *settings = &plan->settings;
    const PlanInputs *inputs = &plan->inputs;
    plan->replicas = count_replicas(settings->batch, plan->hardware.count);
    plan->global_batch = inputs->resumed_batch > 0
                             ? inputs->resumed_batch
                             : plan_global_batch(settings->batch, plan->hardware.count);
    plan->sampler = training_sampler(plan, inputs->training, error);
    if (!plan->sampler) {
        return false;
    }
    if (sampler_updates_per_epoch(plan->sampler) == 0) {
        return FAIL_INPUT(error,
                          "%s: --dataloader_drop_last leaves none of the %zu examples, as an "
                          "update takes %zu; use a smaller batch",
                          inputs->training_file, inputs->training->count, plan->global_batch);
    }
    plan->steps = steps_of(settings, plan->sampler);
    return schedule_init(&plan->schedule, settings->schedule, plan->spec.optimizer.peak_rate,
                         plan->steps, error) &&
           schedule_init(&plan->head_schedule, settings->schedule,
                         plan->spec.head_optimizer.peak_rate, plan->steps, error);
}

static bool size_update(Plan *plan, Error *error) {
    const Dataset *dataset = plan->inputs.training;
    size_t groups = smaller(plan->global_batch, dataset->count);
    plan->spec.update = (UpdateSize){
        groups, smaller(groups * dataset->largest_group, dataset_example_count(dataset))};
    if (plan->spec.update.examples > MOST_UPDATE_EXAMPLES) {
        return FAIL_INPUT(error, "an update may have at most %d texts; use a smaller batch",
                          MOST_UPDATE_EXAMPLES);
    }
    return plan->spec.update.examples > 2 ||
           FAIL_INPUT(error,
                      "%s: an update has only one pair, and learns by comparing it with others; "
                      "give more rows, or raise --per_device_train_batch_size",
                      plan->inputs.training_file);
}

static LayoutChooser *sample_updates(const Plan *plan, Error *error) {
    const Dataset *all = plan->inputs.all_folds;
    Sampler *sampler = all ? training_sampler(plan, all, error) : plan->sampler;
    if (!sampler) {
        return NULL;
    }
    Workload workload = {all ? all : plan->inputs.training, sampler,
                         steps_of(&plan->settings, sampler), plan->settings.seed};
    LayoutChooser *chooser = layout_chooser_new(&workload, 1, error);
    sampler_free(all ? sampler : NULL);
    return chooser;
}

bool plan_shape_training(Plan *plan, size_t slots, Error *error) {
    LayoutRequest request = time_model_request(plan, plan->settings.batch.per_device);
    request.slots_cap = slots;
    if (!layout_chooser_run(plan->chooser, request, &plan->choice, error)) {
        return false;
    }
    plan->spec.training = plan->choice.layout;
    plan->spec.outliers.training = plan->choice.long_layout;
    double rows = plan->choice.micro_steps * (double)(plan->choice.layout.rows * request.devices);
    plan->spec.examples_per_row = (double)plan->global_batch / fmax(rows, 1);
    plan->fuses = plan->choice.single_share >= 0.5;
    /* Where memory is short, the sums are allocated at the start, in case an update that was not
     * sampled needs several micro-steps. No fold's own updates are sampled. */
    bool is_tight = plan->hardware.platform != PLATFORM_CPU || plan->settings.memory_limit > 0;
    plan->accumulates = plan->choice.single_share < 1 || plan->choice.long_layout.rows > 0 ||
                        (!plan->choice.saw_all && is_tight) || plan->inputs.all_folds;
    return true;
}

bool plan_can_split(const Plan *plan) {
    ProgramSpec split = plan->spec;
    split.splits_state = true;
    bool can = false;
    for (size_t i = 0; !can && i < state_count(&split, STATE_WEIGHTS); i++) {
        can = spec_shard(&split, i).is_split;
    }
    return can;
}

bool plan_split_weights(Plan *plan) {
    ProgramSpec split = plan->spec;
    split.weight_parts = plan->hardware.count;
    bool can = false;
    for (size_t i = 0; !can && !plan->spec.weight_parts && i < state_count(&split, STATE_WEIGHTS);
         i++) {
        can = spec_weight_shard(&split, i).is_split;
    }
    if (can) {
        plan->spec = split;
        plan->spec.splits_state = plan->settings.splits_state != TOGGLE_OFF && plan_can_split(plan);
    }
    return can;
}

static bool check_layers(const Plan *plan, Error *error) {
    const Model *model = plan->spec.model;
    for (size_t i = 0; i < parameters_count(&model->parameters); i++) {
        const Parameter *parameter = parameters_at(&model->parameters, i);
        if (parameter->frozen && parameter_is_in_top_layers(parameter, model->new_layers)) {
            return FAIL_INPUT(error,
                              "--reinit_layers resets %s, which --freeze then keeps from learning",
                              parameter->name);
        }
    }
    return !plan->spec.decays_by_depth || !plan->spec.optimizer.relative_step ||
           FAIL_INPUT(error, "--layerwise_lr_decay cannot go with relative_step, which sets its "
                             "own rate; leave one out");
}

static bool plan_training(Plan *plan, Error *error) {
    const PlanSettings *settings = &plan->settings;
    Parameters *parameters = &plan->inputs.model->parameters;
    plan->spec.decays_by_depth = settings->layer_decay > 0 && settings->layer_decay < 1;
    plan->spec.averages = settings->average_decay > 0;
    if ((settings->freeze && !parameters_freeze(parameters, settings->freeze, error)) ||
        !check_layers(plan, error) || !count_steps(plan, error) ||
        (plan->spec.objective.joint_loss && !size_update(plan, error))) {
        return false;
    }
    plan->chooser = sample_updates(plan, error);
    if (!plan->chooser || !plan_shape_training(plan, SIZE_MAX, error)) {
        return false;
    }
    plan->trains_only_head =
        parameters_trained_size(parameters, true) > 0 &&
        (parameters_trained_size(parameters, false) == 0 || plan->schedule.peak == 0);
    plan->spec.recomputes = plan->spec.outliers.recomputes = settings->recomputes == TOGGLE_ON;
    /* Accelerators then share the update's work, for no more traffic. CPU devices share their cores
     * and memory anyway. */
    bool splits = settings->splits_state == TOGGLE_AUTO ? plan->hardware.platform != PLATFORM_CPU
                                                        : settings->splits_state == TOGGLE_ON;
    plan->spec.splits_state = splits && plan_can_split(plan);
    return true;
}

const Optimizer *plan_main_optimizer(const Plan *plan) {
    return plan->trains_only_head ? &plan->spec.head_optimizer : &plan->spec.optimizer;
}

const Schedule *plan_main_schedule(const Plan *plan) {
    return plan->trains_only_head ? &plan->head_schedule : &plan->schedule;
}

Sampler *plan_evaluation_sampler(const Dataset *dataset, Error *error) {
    return sampler_new(
        dataset, (SamplerSettings){.order = ORDER_SEQUENTIAL, .batch = EVALUATION_RUN}, error);
}

bool plan_evaluates(const Dataset *dataset) {
    return !dataset->two_streams || dataset->most_targets > 0;
}

size_t plan_count_evaluations(const Plan *plan) {
    const Intervals *intervals = &plan->settings.intervals;
    size_t interval = plan->steps > 0 ? interval_length(plan, intervals->evaluate) : 0;
    return intervals->evaluates_on_start + (interval > 0 ? divide_up(plan->steps, interval) : 1);
}

/* Validation and prediction share their layouts, and so their programs. */
bool plan_shape_evaluation(Plan *plan, size_t slots, Error *error) {
    Workload workloads[EVALUATION_DATASETS];
    size_t count = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < EVALUATION_DATASETS; i++) {
        const Dataset *dataset =
            i == 0 && plan->inputs.all_folds ? plan->inputs.all_folds : plan->inputs.evaluated[i];
        if (dataset && plan_evaluates(dataset)) {
            Sampler *sampler = plan_evaluation_sampler(dataset, error);
            ok = sampler != NULL;
            workloads[count++] =
                (Workload){dataset, sampler, ok ? sampler_updates_per_epoch(sampler) : 0, 0};
        }
    }
    LayoutRequest request = time_model_request(plan, plan->settings.evaluation_batch);
    if (!plan->settings.is_evaluation_batch_given) {
        request.slots_allowed =
            larger(layout_slots(plan->spec.training), layout_slots(plan->spec.outliers.training));
    }
    request.slots_cap = slots;
    request.split_time = request.split_share = 0;
    request.program_time = 0;
    request.long_shape_time /= (double)plan_count_evaluations(plan);
    LayoutChoice choice = {0};
    ok = ok && (count == 0 || layout_choose(workloads, count, request, &choice, error));
    plan->spec.evaluation = choice.layout;
    plan->spec.outliers.evaluation = choice.long_layout;
    for (size_t i = 0; i < count; i++) {
        sampler_free(workloads[i].sampler);
    }
    return ok;
}

/* A TPU multiplies in bf16 whatever it is given, and has no use for loss scaling. */
DType plan_choose_compute(const PlanSettings *settings, Hardware hardware) {
    if (settings->fp16) {
        return hardware.platform == PLATFORM_TPU ? DTYPE_BF16 : DTYPE_F16;
    }
    bool bf16 = settings->bf16 == TOGGLE_AUTO ? hardware.has_bf16 : settings->bf16 == TOGGLE_ON;
    return bf16 ? DTYPE_BF16 : DTYPE_F32;
}

bool plan_make(Plan *plan, PlanSettings settings, PlanInputs inputs, Hardware hardware,
               Error *error) {
    *plan = (Plan){.settings = settings,
                   .inputs = inputs,
                   .spec = {.model = inputs.model,
                            .objective = inputs.objective,
                            .compute = plan_choose_compute(&settings, hardware),
                            .is_for_cpu = hardware.platform == PLATFORM_CPU,
                            .kernels = hardware.kernels},
                   .hardware = hardware};
    ProgramSpec *spec = &plan->spec;
    if (!optimizer_init(&spec->optimizer, &settings.optimizer, error) ||
        !optimizer_init_head(&spec->head_optimizer, &spec->optimizer, &settings.optimizer, error)) {
        return false;
    }
    if (inputs.training && !plan_training(plan, error)) {
        return false;
    }
    if (settings.splits_weights == TOGGLE_ON) {
        plan_split_weights(plan);
    }
    return plan_shape_evaluation(plan, SIZE_MAX, error) && generation_choose(plan, error);
}

void plan_drop_samples(Plan *plan) {
    layout_chooser_free(plan->chooser);
    plan->chooser = NULL;
}

void plan_free(Plan *plan) {
    sampler_free(plan->sampler);
    plan->sampler = NULL;
    plan_drop_samples(plan);
}

bool plan_needs(const Plan *plan, ProgramKind kind) {
    switch (kind) {
    case PROGRAM_ACCUMULATE:
    case PROGRAM_UPDATE:
    case PROGRAM_EMBED:
    case PROGRAM_COMPARE:
        return plan->accumulates && program_devices(&plan->spec, kind) > 0;
    case PROGRAM_STEP:
        return plan->fuses;
    default:
        return program_devices(&plan->spec, kind) > 0;
    }
}

ProgramKind plan_next_program(const Plan *plan, ProgramKind kind) {
    while (kind < PROGRAM_COUNT && !plan_needs(plan, kind)) {
        kind++;
    }
    return kind;
}
