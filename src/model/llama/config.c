#include "model/llama/config.h"

#include <math.h>

#include "base/strings.h"
#include "model/decoder.h"
#include "model/llama/rope.h"

const LlamaConfig *llama_config(const ModelConfig *config) {
    return config->own;
}

const LlamaVariant *llama_variant(const ModelConfig *config) {
    return config->family->variant;
}

/* For a key whose null does not stand for its default. */
static bool is_null(const ConfigReader *reader, const char *key) {
    return json_is_null(json_object_get(reader->json, key));
}

static int64_t read_derived(ConfigReader *reader, const char *key, int64_t usual, int64_t derived) {
    return config_count(reader, key, usual > 0 && !is_null(reader, key) ? usual : derived, 1,
                        MAX_WIDTH);
}

static void read_sizes(ConfigReader *reader, ModelConfig *config) {
    const LlamaVariant *variant = llama_variant(config);
    config->vocabulary =
        config_count(reader, "vocab_size", variant->defaults.vocabulary, 1, MAX_ROWS);
    config->hidden = config->embedding_size =
        config_count(reader, "hidden_size", variant->defaults.hidden, 1, MAX_WIDTH);
    config->intermediate =
        config_count(reader, "intermediate_size", variant->defaults.intermediate, 1, MAX_WIDTH);
    config->layers =
        config_count(reader, "num_hidden_layers", variant->defaults.layers, 1, MAX_LAYERS);
    config->heads =
        config_count(reader, "num_attention_heads", variant->defaults.heads, 1, MAX_WIDTH);
    config->key_heads =
        read_derived(reader, "num_key_value_heads", variant->defaults.key_heads, config->heads);
    config->head_size = read_derived(reader, "head_dim", variant->defaults.head_size,
                                     config->hidden / config->heads);
    config->usual_length =
        config_count(reader, "max_position_embeddings", variant->defaults.length, 1, MAX_ROWS);
    if (reader->ok && config->heads % config->key_heads != 0) {
        reader->ok = FAIL_INPUT(reader->error,
                                "num_attention_heads must be a multiple of num_key_value_heads");
    }
    if (reader->ok && (config->head_size == 0 || config->head_size % 2 != 0)) {
        reader->ok = FAIL_INPUT(
            reader->error,
            "the size of a head (head_dim) must be even, as rotary positions pair features");
    }
}

static bool has_window_by_rule(ConfigReader *reader, WindowRule rule, int64_t window,
                               int64_t layer) {
    if (rule == WINDOWS_ON_REQUEST) {
        return window > 0 && layer >= config_count(reader, "max_window_layers", 28, 0, MAX_ROWS);
    }
    int64_t period = rule == WINDOWS_ALTERNATE
                         ? 2
                         : config_count(reader, "sliding_window_pattern", 6, 1, MAX_ROWS);
    return (layer + 1) % period != 0;
}

static void read_windows(ConfigReader *reader, ModelConfig *config) {
    LlamaConfig *own = config->own;
    WindowRule rule = llama_variant(config)->windows;
    bool is_off = is_null(reader, "sliding_window") ||
                  (rule == WINDOWS_ON_REQUEST && !config_flag(reader, "use_sliding_window", false));
    own->window = is_off ? 0 : config_count(reader, "sliding_window", 4096, 2, MAX_ROWS);
    const json_t *types = config_value(reader, "layer_types");
    bool is_valid = !types || json_array_size(types) == (size_t)config->layers;
    for (int64_t i = 0; i < config->layers; i++) {
        const char *type = types ? json_string_value(json_array_get(types, (size_t)i))
                                 : LAYER_TYPES[has_window_by_rule(reader, rule, own->window, i)];
        own->has_window[i] = type && string_equal(type, LAYER_TYPES[true]);
        is_valid = is_valid && type && string_equal(type, LAYER_TYPES[own->has_window[i]]);
        config_refuse(reader, "sliding_window", own->has_window[i] && is_off);
    }
    if (reader->ok && !is_valid) {
        reader->ok =
            FAIL_INPUT(reader->error, "layer_types must have %s or %s for each of the %d layers",
                       LAYER_TYPES[false], LAYER_TYPES[true], (int)config->layers);
    }
}

static double read_cap(ConfigReader *reader, const char *key, double usual) {
    return is_null(reader, key) ? 0 : config_positive(reader, key, usual);
}

static void read_gemma(ConfigReader *reader, ModelConfig *config) {
    const LlamaVariant *variant = llama_variant(config);
    LlamaConfig *own = config->own;
    config_refuse(reader, "use_bidirectional_attention",
                  config_flag(reader, "use_bidirectional_attention", false));
    own->score_scale = 1 / sqrt(config_positive(reader, "query_pre_attn_scalar", 256));
    own->logit_cap = read_cap(reader, "final_logit_softcapping", variant->defaults.logit_cap);
    if (variant->defaults.score_cap > 0) { /* Gemma 3 has the key, but ignores it */
        own->score_cap = read_cap(reader, "attn_logit_softcapping", variant->defaults.score_cap);
    }
}

static const char *activation_key(const LlamaVariant *variant) {
    return variant->is_gemma ? "hidden_activation" : "hidden_act";
}

bool llama_read_config(ConfigReader *reader, ModelConfig *config) {
    const LlamaVariant *variant = llama_variant(config);
    LlamaConfig *own = config->own;
    read_sizes(reader, config);
    decoder_read_config(reader, config);
    if (variant->windows != WINDOWS_NEVER) {
        read_windows(reader, config);
    }
    llama_read_rope(reader, config);
    if (variant->is_gemma) {
        read_gemma(reader, config);
    }
    config->pad_token =
        config_token(reader, "pad_token_id", variant->defaults.pad_token, config->vocabulary);
    config->start_token =
        config_token(reader, "bos_token_id", variant->defaults.start_token, config->vocabulary);
    config->end_token =
        config_token(reader, "eos_token_id", variant->defaults.end_token, config->vocabulary);
    config->activation = config_activation(reader, activation_key(variant),
                                           variant->is_gemma ? "gelu_pytorch_tanh" : "silu");
    config->norm_epsilon = config_fraction(reader, "rms_norm_eps", 1e-6);
    config->attention_dropout = config_fraction(reader, "attention_dropout", 0);
    config->ties_decoder = config_flag(reader, "tie_word_embeddings", variant->is_gemma);
    own->output_bias = config_flag(reader, variant->attention_bias_key, false);
    own->input_bias = own->output_bias || variant->biases_inputs;
    own->feed_forward_bias = config_flag(reader, variant->feed_forward_bias_key, false);
    own->token_head_bias = config_flag(reader, "token_classification_bias", true);
    return reader->ok;
}

void llama_hash_config(const ModelConfig *config, Hash *hash) {
    const LlamaConfig *own = llama_config(config);
    const double settings[] = {(double)own->window, own->score_scale, own->score_cap,
                               own->logit_cap};
    hash_add(hash, settings, sizeof settings);
    hash_add(hash, own->rotaries, sizeof own->rotaries);
    hash_add(hash, own->has_window, (size_t)config->layers * sizeof(bool));
}

bool llama_write_defaults(const ModelConfig *config, json_t *json) {
    const LlamaVariant *variant = llama_variant(config);
    const ConfigSetting settings[] = {
        {"hidden_size", json_integer(config->hidden)},
        {"intermediate_size", json_integer(config->intermediate)},
        {"num_hidden_layers", json_integer(config->layers)},
        {"num_attention_heads", json_integer(config->heads)},
        {"num_key_value_heads",
         variant->defaults.key_heads ? json_integer(config->key_heads) : json_null()},
        {"max_position_embeddings", json_integer(config->usual_length)},
        {activation_key(variant), json_string(activation_name(config->activation))},
        {"rms_norm_eps", json_real(config->norm_epsilon)},
        {"initializer_range", json_real(config->initial_deviation)},
        {"attention_dropout", json_real(config->attention_dropout)},
        {"classifier_dropout", json_real(config->token_dropout)},
        {"tie_word_embeddings", json_boolean(config->ties_decoder)},
    };
    return config_add_missing(json, settings, COUNT_OF(settings));
}
