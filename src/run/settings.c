#include "run/settings.h"

#include "base/strings.h"

/* An unset integer is -1. */
static size_t count_or_zero(int64_t value) {
    return value > 0 ? (size_t)value : 0;
}

DeviceRequest settings_for_devices(const Options *options) {
    Platform platform = platform_named(options->device);
    bool implies_tpu = platform == PLATFORM_COUNT && options->tpu_num_cores > 0;
    return (DeviceRequest){.platform = implies_tpu ? PLATFORM_TPU : platform,
                           .plugin = options->plugin,
                           .count = (int)count_or_zero(options->num_devices)};
}

#define NUMBER_FLAG(options, name)                                                                 \
    { (options)->name, options_given(options, #name) }

OptimizerFlags settings_for_optimizer(const Options *options) {
    return (OptimizerFlags){.optim = options->optim,
                            .optim_args = options->optim_args,
                            .head_optim = options->head_optim,
                            .head_optim_args = options->head_optim_args,
                            .learning_rate = NUMBER_FLAG(options, learning_rate),
                            .head_learning_rate = NUMBER_FLAG(options, head_learning_rate),
                            .weight_decay = NUMBER_FLAG(options, weight_decay),
                            .adam_beta1 = NUMBER_FLAG(options, adam_beta1),
                            .adam_beta2 = NUMBER_FLAG(options, adam_beta2),
                            .adam_epsilon = NUMBER_FLAG(options, adam_epsilon),

                            .max_grad_norm = options->max_grad_norm};
}

ScheduleFlags settings_for_schedule(const Options *options) {
    return (ScheduleFlags){.lr_scheduler_type = options->lr_scheduler_type,
                           .lr_scheduler_kwargs = options->lr_scheduler_kwargs,
                           .warmup_steps = options->warmup_steps,
                           .warmup_ratio = options->warmup_ratio};
}

static Interval interval(const char *strategy, double steps) {
    return (Interval){string_equal(strategy, "steps")   ? INTERVAL_STEPS
                      : string_equal(strategy, "epoch") ? INTERVAL_EPOCH
                                                        : INTERVAL_NEVER,
                      steps};
}

static Intervals intervals(const Options *options) {
    return (Intervals){.log = interval(options->logging_strategy, options->logging_steps),
                       .evaluate = interval(options->eval_strategy, options->eval_steps),
                       .save = interval(options->save_strategy, options->save_steps),
                       .logs_first_step = options->logging_first_step,
                       .evaluates_on_start = options->eval_on_start,
                       .evaluation_delay = options->eval_delay};
}

static SamplerSettings sampling(const Options *options) {
    const char *strategy = options->train_sampling_strategy;
    return (SamplerSettings){
        .order = string_equal(strategy, "sequential") ? ORDER_SEQUENTIAL
                 : string_equal(strategy, "random")   ? ORDER_RANDOM
                                                      : ORDER_BALANCED,
        .seed = (uint64_t)(options->data_seed >= 0 ? options->data_seed : options->seed),
        .drop_last = options->dataloader_drop_last};
}

static Toggle toggle(bool is_set, bool is_on) {
    return !is_set ? TOGGLE_AUTO : is_on ? TOGGLE_ON : TOGGLE_OFF;
}

static Toggle toggle_named(const char *choice) {
    return toggle(!string_equal(choice, "auto"), string_equal(choice, "true"));
}

static size_t outlier_length(const Options *options) {
    return options->outlier_length < 0 ? OUTLIERS_BY_TIME : (size_t)options->outlier_length;
}

PlanSettings settings_for_plan(const Options *options) {
    return (PlanSettings){.batch = {.per_device = (size_t)options->per_device_train_batch_size,
                                    .accumulation = (size_t)options->gradient_accumulation_steps,
                                    .replicas = count_or_zero(options->tpu_num_cores)},
                          .evaluation_batch = (size_t)options->per_device_eval_batch_size,
                          .is_evaluation_batch_given =
                              options_given(options, "per_device_eval_batch_size"),
                          .packs = options->packing,
                          .outlier_length = outlier_length(options),
                          .sampling = sampling(options),
                          .seed = (uint64_t)options->seed,
                          .max_steps = count_or_zero(options->max_steps),
                          .epochs = options->num_train_epochs,
                          .intervals = intervals(options),
                          .optimizer = settings_for_optimizer(options),
                          .schedule = settings_for_schedule(options),
                          .freeze = options->freeze,
                          .layer_decay = options->layerwise_lr_decay,
                          .average_decay = options->ema_decay,
                          .fp16 = options->fp16,
                          .bf16 = toggle(options_given(options, "bf16"), options->bf16),
                          .splits_state = toggle_named(options->shard_optimizer),
                          .splits_weights = toggle_named(options->shard_weights),
                          .recomputes = toggle(options_given(options, "gradient_checkpointing"),
                                               options->gradient_checkpointing),
                          .memory_limit = (int64_t)count_or_zero(options->memory_limit)};
}

static bool keeps_best(const Options *options) {
    return options->load_best_model_at_end || string_equal(options->save_strategy, "best");
}

CheckpointSettings settings_for_checkpoints(const Options *options, Listener listener) {
    return (CheckpointSettings){.output_dir = options->output_dir,
                                .limit = count_or_zero(options->save_total_limit),
                                .seconds_apart = options->save_every > 0 ? options->save_every : 0,
                                .saves_only_model = options->save_only_model,
                                .keeps_best = keeps_best(options),
                                .merges = options->merge_adapter,
                                .model = options->model_name_or_path,
                                .resume_from = options->resume_from_checkpoint,
                                .restarts = options->restart,
                                .overwrites = options->overwrite_output_dir,
                                .listener = listener};
}

BestSettings settings_for_best(const Options *options) {
    const char *metric = options->metric_for_best_model;
    return (BestSettings){.metric = metric,
                          .has_direction = options_given(options, "greater_is_better"),
                          .greater_is_better = options->greater_is_better,
                          .saves = keeps_best(options) ||
                                   (metric && !string_equal(options->save_strategy, "no")),
                          .patience = count_or_zero(options->early_stopping_patience),
                          .threshold = options->early_stopping_threshold};
}

static Objective build_objective(const void *context, Tensor logits, Truth truth) {
    const Task *task = context;
    return task->kind->objective(task, logits, truth);
}

static Tensor build_joint_loss(const void *context, Tensor vectors, JointTruth truth) {
    const Task *task = context;
    return task->kind->joint_loss(task, vectors, truth);
}

PlanInputs settings_plan_inputs(const Task *task) {
    const TaskSetup *setup = &task->setup;
    PlanInputs inputs = {
        .model = setup->model,
        .objective = {build_objective, task, task->kind->joint_loss ? build_joint_loss : NULL},
        .training = setup->wanted[SPLIT_TRAIN] ? &task->datasets[SPLIT_TRAIN] : NULL,
        .training_file = setup->options->train_file,
        .search = task->search,
        .resumed_batch = setup->global_batch,
        .listener = setup->listener};
    for (size_t i = 0; i < EVALUATION_DATASETS; i++) {
        size_t split = SPLIT_EVAL + i;
        inputs.evaluated[i] = setup->wanted[split] ? &task->datasets[split] : NULL;
        inputs.generated[i] = task->generates[split] ? inputs.evaluated[i] : NULL;
    }
    return inputs;
}
