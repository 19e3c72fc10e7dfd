#include "plan/memory_estimate.h"

#include <math.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "base/strings.h"

static bool holds(const Plan *plan, ProgramKind kind, StateGroup group) {
    const Intervals *intervals = &plan->settings.intervals;
    bool is_amid_training =
        plan->steps > 0 && (program_trains(kind) || intervals->evaluates_on_start ||
                            intervals->evaluate.kind != INTERVAL_NEVER);
    if (group == STATE_SOURCES || group == STATE_PAST) {
        return SIGNATURES[kind].takes_integers;
    }
    return group == STATE_WEIGHTS ||
           (is_amid_training &&
            ((group != STATE_SUMS && group != STATE_JOINT) || plan->accumulates));
}

int64_t memory_estimate_held(const Plan *plan, ProgramKind kind, StateGroup group) {
    ProgramSpec spec = spec_in_layouts(&plan->spec, SIGNATURES[kind].layout);
    return holds(plan, kind, group) ? state_bytes(&spec, group) : 0;
}

int64_t memory_estimate_state(const Plan *plan, ProgramKind kind) {
    int64_t bytes = 0;
    for (StateGroup group = 0; group < STATE_GROUP_COUNT; group++) {
        bytes += memory_estimate_held(plan, kind, group);
    }
    return bytes;
}

/* The largest gradient before it is split, or the largest weight that is gathered or widened. */
static size_t largest_whole(const ProgramSpec *spec) {
    size_t most = 0;
    for (size_t i = 0; i < state_count(spec, STATE_WEIGHTS); i++) {
        Shape whole = spec_whole_weight(spec, i);
        bool is_copied = spec_trains(spec, i) || spec_weight_shard(spec, i).is_split ||
                         whole.dtype != spec->compute;
        most = larger(most, is_copied ? shape_bytes(whole) : 0);
    }
    return most;
}

int64_t memory_estimate_activations(const Plan *plan) {
    const ProgramSpec *spec = &plan->spec;
    ProgramSpec outliers = spec_in_layouts(spec, LAYOUT_LONG);
    double kept = fmax(spec_cost(spec).activation_bytes, spec_cost(&outliers).activation_bytes);
    /* Clipping needs all gradients at once. They are made while the activations are freed. */
    double gradients = plan->fuses ? (double)state_bytes(spec, STATE_SUMS) : 0;
    double largest = (double)largest_whole(spec);
    return (int64_t)(fmax(kept, gradients) + largest);
}

void memory_estimate_describe(const Plan *plan, ProgramKind kind, int64_t peak, Bytes *text) {
    const struct {
        const char *name;
        int64_t bytes;
    } parts[] = {
        {"unaveraged weights", memory_estimate_held(plan, kind, STATE_UNAVERAGED)},
        {"optimizer state", memory_estimate_held(plan, kind, STATE_OPTIMIZER)},
        {"summed gradients", memory_estimate_held(plan, kind, STATE_SUMS)},
        {"an update's vectors", memory_estimate_held(plan, kind, STATE_JOINT)},
        {"keys and values", memory_estimate_held(plan, kind, STATE_SOURCES) +
                                memory_estimate_held(plan, kind, STATE_PAST)},
        {program_trains(kind) ? "activations, gradients and code" : "activations and code",
         peak - memory_estimate_state(plan, kind)},
    };
    bytes_printf(text, "weights %s",
                 memory_text(memory_estimate_held(plan, kind, STATE_WEIGHTS)).text);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].bytes > 0) {
            bytes_printf(text, ", %s %s", parts[i].name, memory_text(parts[i].bytes).text);
        }
    }
}

static void advise_on_training(const Plan *plan, Bytes *text) {
    const ProgramSpec *spec = &plan->spec;
    ProgramSpec split = *spec;
    split.splits_state = true;
    int64_t moments = state_bytes(spec, STATE_OPTIMIZER);
    if (!spec->splits_state && plan_can_split(plan)) {
        int64_t saved = moments - state_bytes(&split, STATE_OPTIMIZER) +
                        state_bytes(spec, STATE_SUMS) - state_bytes(&split, STATE_SUMS);
        bytes_printf(text, "--shard_optimizer true, which saves up to %s; ",
                     memory_text(saved).text);
    }
    if (plan->settings.recomputes == TOGGLE_OFF) {
        bytes_printf(text, "--gradient_checkpointing true; ");
    }
    if (spec->optimizer.kind == OPTIMIZER_ADAMW && !spec->splits_state && !spec->model->adapter) {
        bytes_printf(text, "--optim adafactor, which saves about %s; ", memory_text(moments).text);
    }
    if (spec->averages) {
        bytes_printf(text, "no --ema_decay, which saves %s; ",
                     memory_text(state_bytes(spec, STATE_UNAVERAGED)).text);
    }
    if (!spec->model->adapter) {
        bytes_printf(text, "--freeze %s; --use_peft; ",
                     spec->model->config.family->embeddings_module);
    }
}

void memory_estimate_advise(const Plan *plan, ProgramKind kind, Bytes *text) {
    bytes_printf(text, "Try %s",
                 plan->settings.memory_limit > 0 ? "a higher --memory_limit; " : "");
    Plan split = *plan;
    if (plan_split_weights(&split)) {
        bytes_printf(text, "--shard_weights true; ");
    }
    if (program_trains(kind)) {
        advise_on_training(plan, text);
    } else if (holds(plan, kind, STATE_OPTIMIZER)) {
        bytes_printf(text, "--eval_strategy no, to evaluate only after training; ");
    }
    if (plan->spec.compute == DTYPE_F32 && plan->hardware.platform != PLATFORM_CPU) {
        bytes_printf(text, "%s; ", plan->hardware.has_bf16 ? "--bf16" : "--fp16");
    }
    bytes_printf(text, "%s; or a smaller model. A lower --per_device_%s_batch_size would not help",
                 SIGNATURES[kind].takes_integers ? "a lower --num_beams or --max_new_tokens"
                 : plan->spec.model->config.family->form == FORM_ENCODER_DECODER
                     ? "a lower --max_source_length or --max_target_length"
                     : "a lower --max_seq_length",
                 program_trains(kind) ? "train" : "eval");
}
