/* T5 and T5 v1.1. */
#include "model/t5/generation.h"
#include "model/t5/stack.h"
#include "model/t5/weights.h"

static Cost cost(const ModelConfig *config, MicroStep step) {
    const T5Config *t5 = t5_config(config);
    StackSize encoder = {config->layers, step.length, 0, t5->gated};
    StackSize decoder = {t5->decoder_layers, step.target_length, step.length, t5->gated};
    return cost_add(cost_of_stack(config, step, encoder), cost_of_stack(config, step, decoder));
}

const Family T5_FAMILY = {
    .model_type = "t5",
    .class_prefix = "T5",
    .name = "T5",
    .example = "google-t5/t5-small",
    .embeddings_module = "shared",
    .prefixed_models = {"t5-", "google-t5/"},
    .form = FORM_ENCODER_DECODER,
    .overflows_in_fp16 = true,
    .own_config_size = sizeof(T5Config),
    .read_config = t5_read_config,
    .hash_config = t5_hash_config,
    .complete_saved_config = t5_complete_saved_config,
    .body = t5_body,
    .heads = {[HEAD_SEQ2SEQ] = t5_logits},
    .generation = &T5_GENERATION,
    .cost = cost,
    .find_stored = t5_find_stored,
    .find_tie = t5_find_tie,
    .layer_lists = t5_layer_lists,
    .initialise = t5_initialise,
};
