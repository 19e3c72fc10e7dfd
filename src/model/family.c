#include "model/family.h"

#include "base/strings.h"
#include "model/t5/config.h"

static const ConfigKeys BERT_KEYS = {
    "hidden_size",        "num_hidden_layers",   "num_attention_heads",
    "intermediate_size",  "type_vocab_size",     "hidden_act",
    "layer_norm_eps",     "hidden_dropout_prob", "attention_probs_dropout_prob",
    "classifier_dropout", "classifier_dropout"};
static const ModuleNames BERT_MODULES = {
    "encoder.layer",        "attention.self.query",   "attention.self.key",
    "attention.self.value", "attention.output.dense", "attention.output.LayerNorm",
    "intermediate.dense",   "output.dense",           "output.LayerNorm"};
static const MaskedHeadNames BERT_MASKED = {"cls.predictions.transform.dense",
                                            "cls.predictions.transform.LayerNorm",
                                            "cls.predictions.decoder", "cls.predictions", NULL};
static const SequenceHeadNames BERT_SEQUENCE = {"bert.pooler.dense", "tanh", "classifier", false,
                                                -1};

static const ConfigKeys DISTILBERT_KEYS = {
    "dim",     "n_layers",          "n_heads", "hidden_dim",         NULL, "activation", NULL,
    "dropout", "attention_dropout", NULL,      "seq_classif_dropout"};
static const ModuleNames DISTILBERT_MODULES = {
    "transformer.layer", "attention.q_lin",   "attention.k_lin",
    "attention.v_lin",   "attention.out_lin", "sa_layer_norm",
    "ffn.lin1",          "ffn.lin2",          "output_layer_norm"};
static const MaskedHeadNames DISTILBERT_MASKED = {"vocab_transform", "vocab_layer_norm",
                                                  "vocab_projector", "vocab_projector", NULL};
static const SequenceHeadNames DISTILBERT_SEQUENCE = {"pre_classifier", "relu", "classifier", false,
                                                      0.2};

static const MaskedHeadNames ROBERTA_MASKED = {"lm_head.dense", "lm_head.layer_norm",
                                               "lm_head.decoder", "lm_head", "gelu"};
static const SequenceHeadNames ROBERTA_SEQUENCE = {"classifier.dense", "tanh",
                                                   "classifier.out_proj", true, -1};

static const Family FAMILIES[] = {
    {"bert", "Bert", "bert", 12, 30522, .drops_attention_output = true, .counts_from_pad = false,
     &BERT_KEYS, &BERT_MODULES, &BERT_MASKED, &BERT_SEQUENCE},
    {"distilbert", "DistilBert", "distilbert", 6, 30522, .drops_attention_output = false,
     .counts_from_pad = false, &DISTILBERT_KEYS, &DISTILBERT_MODULES, &DISTILBERT_MASKED,
     &DISTILBERT_SEQUENCE},
    {"roberta", "Roberta", "roberta", 12, 50265, .drops_attention_output = true,
     .counts_from_pad = true, &BERT_KEYS, &BERT_MODULES, &ROBERTA_MASKED, &ROBERTA_SEQUENCE},
    {"xlm-roberta", "XLMRoberta", "roberta", 12, 30522, .drops_attention_output = true,
     .counts_from_pad = true, &BERT_KEYS, &BERT_MODULES, &ROBERTA_MASKED, &ROBERTA_SEQUENCE},
    {"t5", "T5", .has_decoder = true},
};

static const Family *find_family(const json_t *json, Error *error) {
    const char *type = json_string_value(json_object_get(json, "model_type"));
    Bytes known = {0};
    const Family *found = NULL;
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) {
        bytes_printf(&known, "%s%s", i ? ", " : "", FAMILIES[i].model_type);
        found = type && string_equal(type, FAMILIES[i].model_type) ? &FAMILIES[i] : found;
    }
    if (!type) {
        error_set(error, ERROR_INPUT, "there is no model_type; add one of: %s", bytes_text(&known));
    } else if (!found) {
        error_set(error, ERROR_INPUT, "models of type \"%s\" are not supported; use one of: %s",
                  type, bytes_text(&known));
    }
    bytes_free(&known);
    return found;
}

/* Settings under which Transformers computes something else than our formulas. */
static bool check_variant(ConfigReader *reader) {
    const char *positions = config_name(reader, "position_embedding_type", "absolute");
    const char *unsupported = !string_equal(positions, "absolute") ? "position_embedding_type"
                              : json_is_true(config_value(reader, "is_decoder")) ? "is_decoder"
                              : json_object_size(config_value(reader, "pruned_heads")) > 0
                                  ? "pruned_heads"
                              : config_value(reader, "quantization_config") ? "quantization_config"
                                                                            : NULL;
    if (unsupported) {
        return FAIL_INPUT(reader->error,
                          "this setting of %s is not supported; use a standard model", unsupported);
    }
    return reader->ok;
}

bool family_read_activation(ConfigReader *reader, const char *key, const char *otherwise,
                            ModelConfig *config) {
    const char *name = config_name(reader, key, otherwise);
    config->activation = activation_named(name);
    return reader->ok &&
           (config->activation ||
            FAIL_INPUT(reader->error,
                       "the activation \"%s\" is not supported; gelu, gelu_new, relu and silu are",
                       name));
}

int64_t config_first_position(const ModelConfig *config) {
    return config->family->counts_from_pad ? config->pad_token + 1 : 0;
}

static bool read_encoder(ConfigReader *reader, ModelConfig *config) {
    const Family *family = config->family;
    ConfigKeys keys = *family->keys;
    config->vocabulary =
        config_count(reader, "vocab_size", family->default_vocabulary, 1, MAX_ROWS);
    config->positions = config_count(reader, "max_position_embeddings", 512, 1, MAX_WIDTH);
    config->token_types =
        keys.token_types ? config_count(reader, keys.token_types, 2, 1, MAX_WIDTH) : 0;
    config->hidden = config_count(reader, keys.hidden, 768, 1, MAX_WIDTH);
    config->layers = config_count(reader, keys.layers, family->default_layers, 1, MAX_LAYERS);
    config->heads = config_count(reader, keys.heads, 12, 1, MAX_WIDTH);
    config->intermediate = config_count(reader, keys.intermediate, 3072, 1, MAX_WIDTH);
    config->pad_token = json_is_null(json_object_get(reader->json, "pad_token_id"))
                            ? -1
                            : config_count(reader, "pad_token_id", family->counts_from_pad, -1,
                                           config->vocabulary - 1);
    config->norm_epsilon = config_fraction(reader, keys.norm_epsilon, 1e-12);
    config->initial_deviation = config_fraction(reader, "initializer_range", 0.02);
    config->dropout = config_fraction(reader, keys.dropout, 0.1);
    config->attention_dropout = config_fraction(reader, keys.attention_dropout, 0.1);
    config->token_dropout = config_fraction(reader, keys.token_dropout, config->dropout);
    double sequence_dropout = family->sequence_head->default_dropout;
    config->sequence_dropout = config_fraction(
        reader, keys.sequence_dropout, sequence_dropout < 0 ? config->dropout : sequence_dropout);
    config->ties_decoder = !json_is_false(json_object_get(reader->json, "tie_word_embeddings"));
    if (!family_read_activation(reader, keys.activation, "gelu", config)) {
        return false;
    }
    if (family->counts_from_pad &&
        (config->pad_token < 0 || config_first_position(config) >= config->positions)) {
        return FAIL_INPUT(reader->error,
                          "positions start after pad_token_id, so it must be set, and well "
                          "below max_position_embeddings");
    }
    if (config->hidden % config->heads != 0) {
        return FAIL_INPUT(reader->error, "%s must be a multiple of %s", keys.hidden, keys.heads);
    }
    return true;
}

bool family_read_config(const json_t *json, ModelConfig *config, Error *error) {
    *config = (ModelConfig){.family = find_family(json, error)};
    ConfigReader reader = {json, error, true};
    return config->family && check_variant(&reader) &&
           (config->family->has_decoder ? t5_read_config : read_encoder)(&reader, config);
}

json_t *family_default_config(const char *model_type, Error *error) {
    json_t *json = json_pack("{s:s}", "model_type", model_type);
    ModelConfig config;
    if (!family_read_config(json, &config, error) ||
        (config.family->has_decoder &&
         !FAIL_INPUT(error, "%s has no masked language model; use bert or roberta", model_type))) {
        error_prefix(error, "--model_type: ");
        json_decref(json);
        return NULL;
    }
    const ConfigKeys *keys = config.family->keys;
    bool own_dropout = config.family->sequence_head->default_dropout >= 0;
    const struct {
        const char *key;
        json_t *value;
    } settings[] = {
        {"max_position_embeddings", json_integer(config.positions)},
        {"initializer_range", json_real(config.initial_deviation)},
        {"tie_word_embeddings", json_true()},
        {keys->hidden, json_integer(config.hidden)},
        {keys->layers, json_integer(config.layers)},
        {keys->heads, json_integer(config.heads)},
        {keys->intermediate, json_integer(config.intermediate)},
        {keys->token_types, json_integer(config.token_types)},
        {keys->activation, json_string("gelu")},
        {keys->norm_epsilon, json_real(config.norm_epsilon)},
        {keys->dropout, json_real(config.dropout)},
        {keys->attention_dropout, json_real(config.attention_dropout)},
        {keys->sequence_dropout, own_dropout ? json_real(config.sequence_dropout) : json_null()},
    };
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        ok &= !settings[i].key || json_object_set(json, settings[i].key, settings[i].value) == 0;
        json_decref(settings[i].value);
    }
    if (!ok) {
        (void)FAIL_MEMORY(error);
        json_decref(json);
    }
    return ok ? json : NULL;
}
