#include "plan/plan.h"

#include <math.h>

#include "base/sizes.h"
#include "base/strings.h"
#include "search/beams.h"

enum {
    EVALUATION_RUN = 4096, /* examples */
    CACHE_BYTES = 1 << 30, /* of generation on a device, unless the user sets its batch */
    ENCODINGS_TO_FILL = 4, /* all cache slots; with fewer, more of them stand empty between two */
};

/* Rough costs for a model of width 768, in slots. They only rank layouts. */
static const struct {
    size_t length_multiple;
    double weight_traffic; /* reading all weights and writing their gradients once */
    double compile;
    size_t beams; /* to decode at once, so that reading the weights pays */
} COSTS[PLATFORM_COUNT] = {
    [PLATFORM_TPU] = {128, 800, 1e7, 256},
    [PLATFORM_CUDA] = {32, 800, 1e7, 256},
    [PLATFORM_CPU] = {8, 40, 4e3, 48},
};

static LayoutRequest layout_request(const Task *task, Hardware hardware, int64_t batch) {
    const Model *model = task->setup.model;
    const ModelConfig *config = &model->config;
    /* A layer has 2 x hidden x span weights; attention multiplies as if it had 2 x hidden x length
     * more, but in small products and with a softmax, at about a third of the speed. */
    double span = (double)(2 * config->hidden + config->intermediate);
    double layer_size = 2 * (double)config->hidden * span;
    double all_per_layers =
        (double)parameters_total_size(&model->parameters) / (layer_size * (double)config->layers);
    double traffic = COSTS[hardware.platform].weight_traffic * all_per_layers;
    return (LayoutRequest){.devices = hardware.count,
                           .packed = task->setup.options->packing,
                           .batch = (size_t)batch,
                           .length_multiple = COSTS[hardware.platform].length_multiple,
                           .attention_length = span / 3,
                           .target_time = all_per_layers - 1,
                           .micro_step_time = traffic,
                           .split_time = traffic,
                           .program_time = COSTS[hardware.platform].compile * 7e6 / layer_size};
}

size_t plan_global_batch(const Options *options, size_t devices) {
    return (size_t)(options->per_device_train_batch_size * options->gradient_accumulation_steps) *
           (options->tpu_num_cores > 0 ? (size_t)options->tpu_num_cores : devices);
}

static bool count_steps(Plan *plan, Error *error) {
    const Task *task = plan->spec.task;
    const Options *options = task->setup.options;
    const char *strategy = options->train_sampling_strategy;
    plan->replicas =
        options->tpu_num_cores > 0 ? (size_t)options->tpu_num_cores : plan->hardware.count;
    plan->global_batch = task->setup.global_batch > 0
                             ? task->setup.global_batch
                             : plan_global_batch(options, plan->hardware.count);
    SamplerSettings settings = {
        .order = string_equal(strategy, "sequential") ? ORDER_SEQUENTIAL
                 : string_equal(strategy, "random")   ? ORDER_RANDOM
                                                      : ORDER_BALANCED,
        .seed = (uint64_t)(options->data_seed >= 0 ? options->data_seed : options->seed),
        .batch = plan->global_batch,
        .drop_last = options->dataloader_drop_last};
    plan->sampler = sampler_new(&task->datasets[SPLIT_TRAIN], settings, error);
    if (!plan->sampler) {
        return false;
    }
    size_t per_epoch = sampler_updates_per_epoch(plan->sampler);
    if (per_epoch == 0) {
        return FAIL_INPUT(error,
                          "%s: --dataloader_drop_last leaves none of the %zu examples, as an "
                          "update takes %zu; use a smaller batch",
                          options->train_file, task->datasets[SPLIT_TRAIN].count,
                          plan->global_batch);
    }
    plan->steps = options->max_steps > 0
                      ? (size_t)options->max_steps
                      : (size_t)ceil(options->num_train_epochs * (double)per_epoch);
    return schedule_init(&plan->schedule, options, plan->spec.optimizer.peak_rate, plan->steps,
                         error) &&
           schedule_init(&plan->head_schedule, options, plan->spec.head_optimizer.peak_rate,
                         plan->steps, error);
}

bool plan_shape_training(Plan *plan, size_t slots, Error *error) {
    const Task *task = plan->spec.task;
    const Options *options = task->setup.options;
    LayoutRequest request =
        layout_request(task, plan->hardware, options->per_device_train_batch_size);
    request.slots_cap = slots;
    if (!layout_chooser_run(plan->chooser, request, &plan->choice, error)) {
        return false;
    }
    plan->spec.training = plan->choice.layout;
    plan->fuses = plan->choice.single_share >= 0.5;
    /* Where memory is short, a late overflow must not be the first to ask for that of the sums. */
    bool is_tight = plan->hardware.platform != PLATFORM_CPU || options->memory_limit > 0;
    plan->accumulates = plan->choice.single_share < 1 || (!plan->choice.saw_all && is_tight);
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

static bool plan_training(Plan *plan, Error *error) {
    const Options *options = plan->spec.task->setup.options;
    Parameters *parameters = &plan->spec.task->setup.model->parameters;
    if ((options->freeze && !parameters_freeze(parameters, options->freeze, error)) ||
        !count_steps(plan, error)) {
        return false;
    }
    Workload workload = {&plan->spec.task->datasets[SPLIT_TRAIN], plan->sampler, plan->steps,
                         (uint64_t)options->seed};
    plan->chooser = layout_chooser_new(&workload, 1, error);
    if (!plan->chooser || !plan_shape_training(plan, SIZE_MAX, error)) {
        return false;
    }
    plan->trains_only_head =
        parameters_trained_size(parameters, true) > 0 &&
        (parameters_trained_size(parameters, false) == 0 || plan->schedule.peak == 0);
    plan->spec.recomputes = options->gradient_checkpointing;
    plan->spec.splits_state =
        string_equal(options->shard_optimizer, "true") && plan_can_split(plan);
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

bool plan_evaluates(const Task *task, Split split) {
    const Dataset *dataset = &task->datasets[split];
    return task->setup.wanted[split] && (!dataset->two_streams || dataset->most_targets > 0);
}

/* Validation and prediction share one layout, and so one program. */
bool plan_shape_evaluation(Plan *plan, size_t slots, Error *error) {
    const Task *task = plan->spec.task;
    Workload workloads[SPLIT_COUNT];
    size_t count = 0;
    bool ok = true;
    for (Split split = SPLIT_EVAL; ok && split < SPLIT_COUNT; split++) {
        if (plan_evaluates(task, split)) {
            Sampler *sampler = plan_evaluation_sampler(&task->datasets[split], error);
            ok = sampler != NULL;
            workloads[count++] = (Workload){&task->datasets[split], sampler,
                                            ok ? sampler_updates_per_epoch(sampler) : 0, 0};
        }
    }
    LayoutRequest request =
        layout_request(task, plan->hardware, task->setup.options->per_device_eval_batch_size);
    if (!options_given(task->setup.options, "per_device_eval_batch_size")) {
        request.slots_allowed = layout_slots(plan->spec.training);
    }
    request.slots_cap = slots;
    request.split_time = 0;
    request.program_time = 0;
    LayoutChoice choice = {0};
    ok = ok && (count == 0 || layout_choose(workloads, count, request, &choice, error));
    plan->spec.evaluation = choice.layout;
    for (size_t i = 0; i < count; i++) {
        sampler_free(workloads[i].sampler);
    }
    return ok;
}

static size_t count_cache_slots(const ProgramSpec *spec, Platform platform) {
    const Options *options = spec->task->setup.options;
    if (options_given(options, "per_device_eval_batch_size")) {
        return (size_t)options->per_device_eval_batch_size;
    }
    size_t slot_bytes = state_count(spec, STATE_PAST) *
                        (shape_bytes(state_shape(spec, STATE_SOURCES, 0)) +
                         shape_bytes(state_shape(spec, STATE_PAST, 0))) /
                        (size_t)spec->generation.cache.slots;
    return smaller(divide_up(COSTS[platform].beams, spec->task->search.beams),
                   larger(CACHE_BYTES / slot_bytes, 1));
}

void plan_shape_generation(Plan *plan, size_t cache_slots) {
    ProgramSpec *spec = &plan->spec;
    Hardware hardware = plan->hardware;
    const Task *task = spec->task;
    size_t longest = 0;
    size_t most_examples = 0;
    size_t examples = 0;
    size_t tokens = 0;
    for (Split split = SPLIT_EVAL; split < SPLIT_COUNT; split++) {
        if (task->setup.wanted[split] && task->generates[split]) {
            const Dataset *dataset = &task->datasets[split];
            longest = larger(longest, dataset->longest);
            most_examples = larger(most_examples, dataset->count);
            examples += dataset->count;
            tokens += dataset->source_tokens;
        }
    }
    if (examples == 0) {
        return;
    }
    GenerationLayout *layout = &spec->generation;
    layout->devices = hardware.count;
    layout->length = round_up(longest, COSTS[hardware.platform].length_multiple);
    layout->offers =
        smaller(beams_offers_needed(task->search), (size_t)task->setup.model->config.vocabulary);
    layout->cache = (CacheSize){1, (int64_t)task->search.beams, (int64_t)layout->length,
                                (int64_t)task->search.max_length - 1};
    cache_slots =
        smaller(larger(cache_slots, 1), smaller(count_cache_slots(spec, hardware.platform),
                                                divide_up(most_examples, hardware.count)));
    layout->cache.slots = (int64_t)cache_slots;
    layout->rows = divide_up(tokens * cache_slots, examples * ENCODINGS_TO_FILL * layout->length);
}

/* A TPU multiplies in bf16 whatever it is given, and has no use for loss scaling. */
static DType choose_compute(const Options *options, Hardware hardware) {
    if (options->fp16) {
        return hardware.platform == PLATFORM_TPU ? DTYPE_BF16 : DTYPE_F16;
    }
    bool bf16 = options_given(options, "bf16") ? options->bf16 : hardware.has_bf16;
    return bf16 ? DTYPE_BF16 : DTYPE_F32;
}

bool plan_make(Plan *plan, const Task *task, Hardware hardware, Error *error) {
    const Options *options = task->setup.options;
    *plan = (Plan){.spec = {.task = task,
                            .compute = choose_compute(options, hardware),
                            .is_for_cpu = hardware.platform == PLATFORM_CPU},
                   .hardware = hardware};
    ProgramSpec *spec = &plan->spec;
    if (!optimizer_init(&spec->optimizer, options, error) ||
        !optimizer_init_head(&spec->head_optimizer, &spec->optimizer, options, error)) {
        return false;
    }
    plan_shape_generation(plan, SIZE_MAX);
    return (!task->setup.wanted[SPLIT_TRAIN] || plan_training(plan, error)) &&
           plan_shape_evaluation(plan, SIZE_MAX, error);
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
        return plan->accumulates;
    case PROGRAM_STEP:
        return plan->fuses;
    default:
        return program_devices(&plan->spec, kind) > 0;
    }
}
