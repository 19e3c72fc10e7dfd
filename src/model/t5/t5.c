/* T5, T5 v1.1 and mT5. ByT5 is v1.1 with another tokenizer. */
#include "model/t5/stack.h"
#include "model/t5/weights.h"

static Cost cost(const ModelConfig *config, MicroStep step) {
    const T5Config *t5 = t5_config(config);
    StackSize encoder = {config->layers, step.length, .gated = t5->gated};
    StackSize decoder = {t5->decoder_layers, step.target_length, step.length, .gated = t5->gated};
    return cost_add(cost_of_stack(config, step, encoder), cost_of_stack(config, step, decoder));
}

#define MEMBERS                                                                                    \
    .embeddings_module = "shared", .form = FORM_ENCODER_DECODER, .overflows_in_fp16 = true,        \
    .own_config_size = sizeof(T5Config), .read_config = t5_read_config,                            \
    .hash_config = t5_hash_config, .complete_saved_config = t5_complete_saved_config,              \
    .body = encoder_decoder_body, .heads = {[HEAD_SEQ2SEQ] = t5_logits}, .stacks = &T5_STACKS,     \
    .cost = cost, .find_stored = t5_find_stored, .find_tie = t5_find_tie,                          \
    .layer_lists = t5_layer_lists, .initialise = t5_initialise

static const T5Variant T5 = {{32128, 2048, 8, 6, "relu"}, .may_scale_output = true};
const Family T5_FAMILY = {
    .model_type = "t5",
    .class_prefix = "T5",
    .name = "T5",
    .example = "google-t5/t5-small",
    .prefixed_models = {"t5-", "google-t5/"},
    .variant = &T5,
    MEMBERS,
};

static const T5Variant MT5 = {{250112, 1024, 6, 8, "gated-gelu"}, .may_scale_output = false};
const Family MT5_FAMILY = {
    .model_type = "mt5",
    .class_prefix = "MT5",
    .name = "mT5",
    .example = "google/mt5-small",
    .variant = &MT5,
    MEMBERS,
};
