#include "model/bert/config.h"

#include "base/strings.h"

const ConfigKeys BERT_KEYS = {BERT_LAYER_KEYS, .token_types = "type_vocab_size",
                              .token_dropout = "classifier_dropout",
                              .sequence_dropout = "classifier_dropout"};
const ModuleNames BERT_MODULES = {
    "encoder.layer",        "attention.self.query",   "attention.self.key",
    "attention.self.value", "attention.output.dense", "attention.output.LayerNorm",
    "intermediate.dense",   "output.dense",           "output.LayerNorm"};

const BertVariant *bert_variant(const ModelConfig *config) {
    return config->family->variant;
}

const BertConfig *bert_config(const ModelConfig *config) {
    return config->own;
}

bool bert_read_config(ConfigReader *reader, ModelConfig *config) {
    static const char POSITIONS_KEY[] = "position_embedding_type";
    config_refuse(reader, POSITIONS_KEY,
                  !string_equal(config_name(reader, POSITIONS_KEY, "absolute"), "absolute"));
    if (!config_refuse_variants(reader)) {
        return false;
    }
    const BertVariant *variant = bert_variant(config);
    BertConfig *own = config->own;
    ConfigKeys keys = *variant->keys;
    config->vocabulary =
        config_count(reader, "vocab_size", variant->defaults.vocabulary, 1, MAX_ROWS);
    config->positions = config_count(reader, "max_position_embeddings", 512, 1, MAX_WIDTH);
    config->token_types =
        keys.token_types ? config_count(reader, keys.token_types, 2, 1, MAX_WIDTH) : 0;
    config->hidden = config_count(reader, keys.hidden, variant->defaults.hidden, 1, MAX_WIDTH);
    config->embedding_size = config->hidden;
    config->layers = config_count(reader, keys.layers, variant->defaults.layers, 1, MAX_LAYERS);
    config->heads = config_count(reader, keys.heads, variant->defaults.heads, 1, MAX_WIDTH);
    config->intermediate =
        config_count(reader, keys.intermediate, variant->defaults.intermediate, 1, MAX_WIDTH);
    config->pad_token = json_is_null(json_object_get(reader->json, "pad_token_id"))
                            ? -1
                            : config_count(reader, "pad_token_id", variant->counts_from_pad, -1,
                                           config->vocabulary - 1);
    config->positions_skip_pad = variant->counts_from_pad;
    own->first_position = variant->counts_from_pad ? config->pad_token + 1 : 0;
    config->norm_epsilon = config_fraction(reader, keys.norm_epsilon, 1e-12);
    config->initial_deviation = config_fraction(reader, "initializer_range", 0.02);
    config->dropout = config_fraction(reader, keys.dropout, 0.1);
    config->attention_dropout = config_fraction(reader, keys.attention_dropout, 0.1);
    config->token_dropout = config_fraction(reader, keys.token_dropout, config->dropout);
    double sequence_dropout = variant->sequence_head->default_dropout;
    config->sequence_dropout = config_fraction(
        reader, keys.sequence_dropout, sequence_dropout < 0 ? config->dropout : sequence_dropout);
    config->span_dropout = keys.span_dropout ? config_fraction(reader, keys.span_dropout, 0.1) : 0;
    own->masked_head = variant->masked_head;
    own->pooler_activation = activation_named(variant->sequence_head->activation);
    own->pooler_dropout = variant->sequence_head->drops_input ? config->sequence_dropout : 0;
    config->ties_decoder = !json_is_false(json_object_get(reader->json, "tie_word_embeddings"));
    config->activation = config_activation(reader, keys.activation, "gelu");
    if (!reader->ok) {
        return false;
    }
    if (variant->counts_from_pad &&
        (config->pad_token < 0 || own->first_position >= config->positions)) {
        return FAIL_INPUT(reader->error,
                          "positions start after pad_token_id, so it must be set, and well "
                          "below max_position_embeddings");
    }
    if (config->hidden % config->heads != 0) {
        return FAIL_INPUT(reader->error, "%s must be a multiple of %s", keys.hidden, keys.heads);
    }
    return true;
}

/* Nothing is missing from model_hash, but stored checkpoints were hashed with these zeros. */
void bert_hash_config(const ModelConfig *config, Hash *hash) {
    (void)config;
    const int64_t zeros[4] = {0};
    hash_add(hash, zeros, sizeof zeros);
}

bool bert_write_defaults(const ModelConfig *config, json_t *json) {
    const ConfigKeys *keys = bert_variant(config)->keys;
    bool own_dropout = bert_variant(config)->sequence_head->default_dropout >= 0;
    const struct {
        const char *key;
        json_t *value;
    } settings[] = {
        {"max_position_embeddings", json_integer(config->positions)},
        {"initializer_range", json_real(config->initial_deviation)},
        {"tie_word_embeddings", json_true()},
        {keys->hidden, json_integer(config->hidden)},
        {keys->layers, json_integer(config->layers)},
        {keys->heads, json_integer(config->heads)},
        {keys->intermediate, json_integer(config->intermediate)},
        {keys->token_types, json_integer(config->token_types)},
        {keys->activation, json_string("gelu")},
        {keys->norm_epsilon, json_real(config->norm_epsilon)},
        {keys->dropout, json_real(config->dropout)},
        {keys->attention_dropout, json_real(config->attention_dropout)},
        {keys->sequence_dropout, own_dropout ? json_real(config->sequence_dropout) : json_null()},
        {keys->span_dropout, json_real(config->span_dropout)},
    };
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        ok &= !settings[i].key || json_object_set(json, settings[i].key, settings[i].value) == 0;
        json_decref(settings[i].value);
    }
    return ok;
}

size_t bert_max_length(const ModelConfig *config) {
    return (size_t)(config->positions - bert_config(config)->first_position);
}
