#include "model/t5/config.h"

#include <string.h>

#include "base/strings.h"

enum { MAX_BUCKETS = 1024 };

static const char TIE_KEY[] = "tie_word_embeddings";
static const char SCALE_KEY[] = "scale_decoder_outputs";

const T5Config *t5_config(const ModelConfig *config) {
    return config->own;
}

static const T5Variant *variant_of(const ModelConfig *config) {
    return config->family->variant;
}

/* The two keys that Transformers derives from feed_forward_proj win if they are stored. */
static bool read_feed_forward(ConfigReader *reader, ModelConfig *config) {
    static const char GATED[] = "gated-";
    const char *kind =
        config_name(reader, "feed_forward_proj", variant_of(config)->defaults.feed_forward);
    const json_t *gated = config_value(reader, "is_gated_act");
    const char *implied = string_equal(kind, "gated-gelu")  ? "gelu_new"
                          : string_starts_with(kind, GATED) ? kind + strlen(GATED)
                                                            : kind;
    T5Config *t5 = config->own;
    t5->gated = gated ? json_is_true(gated) : string_starts_with(kind, GATED);
    config->activation = config_activation(reader, "dense_act_fn", implied);
    return reader->ok;
}

/* It may be a list of one. */
static int64_t read_end_token(ConfigReader *reader, int64_t last) {
    static const char KEY[] = "eos_token_id";
    const json_t *list = config_value(reader, KEY);
    if (json_array_size(list) != 1) {
        return config_count(reader, KEY, 1, 0, last);
    }
    json_t *alone = json_pack("{s:O}", KEY, json_array_get(list, 0));
    ConfigReader inner = {alone, reader->error, alone || FAIL_MEMORY(reader->error)};
    int64_t token = config_count(&inner, KEY, 1, 0, last);
    reader->ok = inner.ok;
    json_decref(alone);
    return token;
}

bool t5_read_config(ConfigReader *reader, ModelConfig *config) {
    if (!config_refuse_variants(reader)) {
        return false;
    }
    T5Config *t5 = config->own;
    const T5Variant *variant = variant_of(config);
    config->vocabulary =
        config_count(reader, "vocab_size", variant->defaults.vocabulary, 2, MAX_ROWS);
    config->embedding_size = config->hidden = config_count(reader, "d_model", 512, 1, MAX_WIDTH);
    config->intermediate =
        config_count(reader, "d_ff", variant->defaults.intermediate, 1, MAX_WIDTH);
    config->heads = config_count(reader, "num_heads", variant->defaults.heads, 1, MAX_WIDTH);
    t5->head_size = config_count(reader, "d_kv", 64, 1, MAX_WIDTH);
    config->layers = config_count(reader, "num_layers", variant->defaults.layers, 1, MAX_LAYERS);
    t5->decoder_layers = config_count(reader, "num_decoder_layers", config->layers, 1, MAX_LAYERS);
    t5->buckets = config_count(reader, "relative_attention_num_buckets", 32, 4, MAX_BUCKETS);
    t5->max_distance = config_count(reader, "relative_attention_max_distance", 128, 1, MAX_ROWS);
    config->pad_token = config_count(reader, "pad_token_id", 0, 0, config->vocabulary - 1);
    config->start_token = config_count(reader, "decoder_start_token_id", config->pad_token, 0,
                                       config->vocabulary - 1);
    config->end_token = read_end_token(reader, config->vocabulary - 1);
    config->norm_epsilon = config_fraction(reader, "layer_norm_epsilon", 1e-6);
    config->dropout = config->attention_dropout = config_fraction(reader, "dropout_rate", 0.1);
    const json_t *factor = config_value(reader, "initializer_factor");
    config->initial_deviation = json_is_number(factor) ? json_number_value(factor) : 1;
    config->ties_decoder = !json_is_false(config_value(reader, TIE_KEY));
    const json_t *scales = config_value(reader, SCALE_KEY);
    t5->scales_output =
        variant->may_scale_output && (scales ? json_is_true(scales) : config->ties_decoder);
    if (!read_feed_forward(reader, config)) {
        return false;
    }
    if (config->heads * t5->head_size > MAX_WIDTH) {
        return FAIL_INPUT(reader->error, "num_heads x d_kv must be at most %d", MAX_WIDTH);
    }
    return t5->max_distance > t5->buckets / 2 ||
           FAIL_INPUT(reader->error, "relative_attention_max_distance must be more than half of "
                                     "relative_attention_num_buckets");
}

void t5_hash_config(const ModelConfig *config, Hash *hash) {
    const T5Config *t5 = t5_config(config);
    const int64_t settings[] = {t5->max_distance, config->start_token, config->end_token,
                                t5->scales_output};
    hash_add(hash, settings, sizeof settings);
}

bool t5_complete_saved_config(const ModelConfig *config, json_t *json) {
    return json_object_update_new(json, json_pack("{s:b, s:b, s:I}", TIE_KEY, config->ties_decoder,
                                                  SCALE_KEY, t5_config(config)->scales_output,
                                                  "decoder_start_token_id",
                                                  (json_int_t)config->start_token)) == 0;
}
