/* ELECTRA: BERT's layers, on embeddings that may have another width. The head with which a
 * discriminator was pretrained is not used; a generator has the masked head. */
#include "model/bert/bert.h"

static const char EMBEDDING_KEY[] = "embedding_size";

static const MaskedHeadNames MASKED = {.transform = "generator_predictions.dense",
                                       .norm = "generator_predictions.LayerNorm",
                                       .decoder = "generator_lm_head",
                                       .tied_bias = "generator_lm_head",
                                       .activation = "gelu"};
static const SequenceHeadNames SEQUENCE = {.pooler = "classifier.dense",
                                           .activation = "gelu",
                                           .classifier = "classifier.out_proj",
                                           .drops_input = true,
                                           .default_dropout = -1};
static const BertVariant VARIANT = {
    .root = "electra",
    .defaults =
        {.vocabulary = 30522, .hidden = 256, .layers = 12, .heads = 4, .intermediate = 1024},
    .drops_attention_output = true,
    .keys = &BERT_KEYS,
    .modules = &BERT_MODULES,
    .masked_head = &MASKED,
    .sequence_head = &SEQUENCE,
};

static bool read_config(ConfigReader *reader, ModelConfig *config) {
    if (!bert_read_config(reader, config)) {
        return false;
    }
    config->embedding_size = config_count(reader, EMBEDDING_KEY, 128, 1, MAX_WIDTH);
    return reader->ok;
}

static bool write_defaults(const ModelConfig *config, json_t *json) {
    return bert_write_defaults(config, json) &&
           json_object_set_new(json, EMBEDDING_KEY, json_integer(config->embedding_size)) == 0;
}

static States body(Scope model, const ModelConfig *config, ModelInputs inputs) {
    States states = bert_embed(model, config, inputs);
    if (config->embedding_size != config->hidden) {
        Scope projection = scope_enter(model, "%s.embeddings_project", VARIANT.root);
        states.values =
            tensor_convert(layer_linear(projection, states.values, config->hidden), model.compute);
    }
    return bert_run_layers(model, config, inputs, states, (RelativePositions){0});
}

const Family ELECTRA_FAMILY = {
    .model_type = "electra",
    .class_prefix = "Electra",
    .name = "ELECTRA",
    .example = "google/electra-small-discriminator",
    .variant = &VARIANT,
    .read_config = read_config,
    .write_defaults = write_defaults,
    .body = body,
    BERT_SHARED_MEMBERS,
};
