#include "plan/describe.h"

#include <math.h>
#include <stdio.h>

static void describe_precision(const Plan *plan) {
    Listener listener = plan->inputs.listener;
    if (plan->settings.fp16 && plan->spec.compute == DTYPE_BF16) {
        event_note(listener, "--fp16 is taken as --bf16, which is what a TPU multiplies in");
    }
    if (plan->hardware.platform == PLATFORM_CUDA && !plan->hardware.has_bf16 &&
        plan->spec.compute != DTYPE_F16 && !plan->spec.model->config.family->overflows_in_fp16) {
        event_note(listener, "This GPU lacks bf16, so --fp16 would be its fastest precision");
    }
}

static void describe_batch(const Plan *plan) {
    Listener listener = plan->inputs.listener;
    BatchSize batch = plan->settings.batch;
    if (plan->global_batch != plan_global_batch(batch, plan->hardware.count)) {
        event_note(listener, "Global batch: %zu examples, as in the checkpoint, %zu updates",
                   plan->global_batch, plan->steps);
        return;
    }
    event_note(listener,
               "Global batch: %zu examples (%zu per device x %zu x %zu accumulated), %zu updates",
               plan->global_batch, batch.per_device, plan->replicas, batch.accumulation,
               plan->steps);
    if (plan->replicas != plan->hardware.count) {
        event_note(listener,
                   "The batch is that of the %zu cores asked for, though the run uses %zu",
                   plan->replicas, plan->hardware.count);
    }
}

static void describe_training(const Plan *plan) {
    const ProgramSpec *spec = &plan->spec;
    Listener listener = plan->inputs.listener;
    const OptimizerFlags *flags = &plan->settings.optimizer;
    describe_batch(plan);
    const Parameters *parameters = spec_parameters(spec);
    if (spec->model->adapter || plan->settings.freeze || flags->head_optim ||
        flags->head_optim_args || !isnan(flags->head_learning_rate.value)) {
        size_t body = parameters_trained_size(parameters, false);
        size_t head = parameters_trained_size(parameters, true);
        event_note(listener,
                   "Parameters: %zu of the body with %s at %g, %zu of the head with %s at %g, %zu "
                   "frozen",
                   body, optimizer_name(&spec->optimizer), spec->optimizer.peak_rate, head,
                   optimizer_name(&spec->head_optimizer), spec->head_optimizer.peak_rate,
                   parameters_total_size(parameters) - body - head);
    }
    if (spec->decays_by_depth) {
        double decay = plan->settings.layer_decay;
        double rate = spec->optimizer.peak_rate;
        event_note(listener, "Peak rates: %.3g in the top layer, down to %.3g in the embeddings",
                   rate * decay, rate * pow(decay, (double)parameters_at(parameters, 0)->depth));
    }
    if (plan->settings.splits_state == TOGGLE_ON && !spec->splits_state) {
        event_note(listener, "--shard_optimizer has no effect: %s",
                   plan->hardware.count == 1 ? "there is one device"
                                             : "the optimizer's state is small as it is");
    }
}

void describe_settings(const Plan *plan) {
    Listener listener = plan->inputs.listener;
    const Model *model = plan->spec.model;
    describe_precision(plan);
    event_note(listener, "Model: %s, %zu parameters",
               family_class_name(model->config.family, model->head).text,
               parameters_total_size(&model->parameters));
    if (model->adapter) {
        size_t adapted = 0;
        for (size_t i = 0; i < parameters_count(&model->parameters); i++) {
            adapted += parameters_at(&model->parameters, i)->is_adapted;
        }
        event_note(listener, "LoRA: rank %d and scale %g, in %zu linear layers of %s",
                   (int)model->adapter->rank, model->parameters.low_rank.scale, adapted,
                   model->adapter->base.text);
    }
    if (plan->settings.splits_weights == TOGGLE_ON && plan->spec.weight_parts == 0) {
        event_note(listener, "--shard_weights has no effect: %s",
                   plan->hardware.count == 1 ? "there is one device"
                                             : "this optimizer needs whole weights");
    }
    if (plan->steps > 0) {
        describe_training(plan);
    }
}

static void describe_layout(Listener listener, const char *use, Layout layout) {
    const char *packing = layout.packed ? "packed" : "one example a row";
    if (layout.target_length > 0) {
        event_note(listener, "%s on each device: %zu x (%zu source + %zu target) tokens, %s", use,
                   layout.rows, layout.length, layout.target_length, packing);
    } else if (layout.rows > 0) {
        event_note(listener,
                   "%s on each device: %zu x %zu tokens, %s, with the head at %zu of them", use,
                   layout.rows, layout.length, packing, layout.targets);
    }
}

static void describe_generation(Listener listener, const char *use, CacheSize cache) {
    if (cache.slots > 0) {
        event_note(listener, "%s on each device: %d %s at a time, %d %s, up to %d tokens", use,
                   (int)cache.slots, cache.slots > 1 ? "examples" : "example", (int)cache.beams,
                   cache.beams > 1 ? "beams" : "beam", (int)cache.length);
    }
}

void describe_shapes(const Plan *plan) {
    const ProgramSpec *spec = &plan->spec;
    Listener listener = plan->inputs.listener;
    describe_layout(listener, "Training shape", spec->training);
    describe_layout(listener, "Training shape for longer examples", spec->outliers.training);
    if (plan->choice.micro_steps >= 1.05) {
        event_note(listener, "An update takes %.3g micro-steps", plan->choice.micro_steps);
    }
    if (spec->weight_parts > 0) {
        event_note(listener, "The weights are split over the %zu devices", spec->weight_parts);
    }
    if (spec->splits_state) {
        event_note(listener, "The optimizer's state is split over the %zu devices",
                   plan->hardware.count);
    }
    if (spec_in_layouts(spec, LAYOUT_LONG).recomputes) {
        event_note(listener, "Each layer is computed again for its gradients%s",
                   spec->recomputes ? "" : ", in the longer examples only");
    }
    describe_layout(listener, "Evaluation shape", spec->evaluation);
    describe_layout(listener, "Evaluation shape for longer examples", spec->outliers.evaluation);
    describe_generation(listener, "Generation", spec->generation.cache);
    char use[80];
    snprintf(use, sizeof use, "Generation from more than %zu tokens", spec->generation.length);
    describe_generation(listener, use, spec->outliers.generation.cache);
}

json_t *describe_long_shape(const Plan *plan, bool of_training) {
    Layouts outliers = plan->spec.outliers;
    Layout layout = of_training ? outliers.training : outliers.evaluation;
    if (layout.rows == 0) {
        return NULL;
    }
    return json_pack("{s:I, s:I, s:o*, s:b}", "rows", (json_int_t)layout.rows, "row_length",
                     (json_int_t)layout.length, "target_row_length",
                     layout.target_length ? json_integer((json_int_t)layout.target_length) : NULL,
                     "recompute", of_training && outliers.recomputes);
}
