/* ModernBERT, which Ettin's encoders and mmBERT are too. */
#include <math.h>
#include <string.h>

#include "base/strings.h"
#include "model/modernbert/encoder.h"

static const char ROOT[] = "model.";
static const char WORD_TABLE[] = "model.embeddings.tok_embeddings.weight";

static size_t max_length(const ModelConfig *config) {
    return (size_t)config->usual_length;
}

static Cost cost(const ModelConfig *config, MicroStep step) {
    const ModernBertConfig *own = modernbert_config(config);
    StackSize global = {.length = step.length, .gated = true};
    StackSize local = {.length = step.length, .gated = true, .window = own->window};
    for (int64_t i = 0; i < config->layers; i++) {
        (own->reaches[i] == REACH_LOCAL ? &local : &global)->layers++;
    }
    return cost_add(cost_of_stack(config, step, global), cost_of_stack(config, step, local));
}

/* A body that was saved on its own lacks the root module, and a tied table may be stored as the
 * decoder's. */
static const StoredTensor *find_stored(const ModelConfig *config, const Weights *weights,
                                       const char *name) {
    const StoredTensor *found = weights_find(weights, name);
    if (!found && string_starts_with(name, ROOT)) {
        found = weights_find(weights, name + strlen(ROOT));
    }
    return !found && config->ties_decoder && string_equal(name, WORD_TABLE)
               ? weights_find(weights, "decoder.weight")
               : found;
}

static LayerLists layer_lists(const ModelConfig *config) {
    return (LayerLists){{{"layers", config->layers}}};
}

static void initialise(const ModelConfig *config, const Parameter *parameter, uint64_t seed,
                       float *values) {
    const char *name = parameter->name;
    double deviation = config->initial_deviation;
    if (string_equal(name, "classifier.weight")) {
        deviation = 1 / sqrt((double)config->hidden);
    } else if (parameter->in_head || string_ends_with(name, ".Wo.weight")) {
        deviation /= sqrt(2 * (double)config->layers);
    }
    parameter_initialise_within(parameter, seed, deviation,
                                modernbert_config(config)->initial_cutoff, values);
}

const Family MODERNBERT_FAMILY = {
    .model_type = "modernbert",
    .class_prefix = "ModernBert",
    .name = "ModernBERT",
    .example = "answerdotai/ModernBERT-base",
    .embeddings_module = "embeddings",
    .pooling_key = "classifier_pooling",
    .form = FORM_ENCODER,
    .own_config_size = sizeof(ModernBertConfig),
    .read_config = modernbert_read_config,
    .hash_config = modernbert_hash_config,
    .write_defaults = modernbert_write_defaults,
    .complete_saved_config = modernbert_complete_saved_config,
    .max_length = max_length,
    .body = modernbert_body,
    .heads = {[HEAD_TOKEN] = modernbert_label_logits,
              [HEAD_SEQUENCE] = modernbert_label_logits,
              [HEAD_MASKED] = modernbert_masked_logits,
              [HEAD_SPAN] = modernbert_label_logits,
              [HEAD_EMBEDDING] = family_vectors},
    .cost = cost,
    .find_stored = find_stored,
    .layer_lists = layer_lists,
    .initialise = initialise,
};
