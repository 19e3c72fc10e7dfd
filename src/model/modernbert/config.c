#include "model/modernbert/config.h"

#include "base/strings.h"

static const char PERIOD_KEY[] = "global_attn_every_n_layers";
static const char TYPES_KEY[] = "layer_types";
static const char ROTARY_KEY[] = "rope_parameters";
enum { DEFAULT_PERIOD = 3 };

static const struct {
    const char *type, *theta_key;
    double theta;
} REACHES[REACH_KINDS] = {[REACH_GLOBAL] = {"full_attention", "global_rope_theta", 160000},
                          [REACH_LOCAL] = {"sliding_attention", "local_rope_theta", 10000}};

const ModernBertConfig *modernbert_config(const ModelConfig *config) {
    return config->own;
}

static void read_reaches(ConfigReader *reader, ModelConfig *config) {
    ModernBertConfig *own = config->own;
    int64_t period = config_count(reader, PERIOD_KEY, DEFAULT_PERIOD, 1, MAX_ROWS);
    const json_t *types = config_value(reader, TYPES_KEY);
    bool is_valid = !types || json_array_size(types) == (size_t)config->layers;
    for (int64_t i = 0; i < config->layers; i++) {
        const char *type = types ? json_string_value(json_array_get(types, (size_t)i))
                                 : REACHES[i % period ? REACH_LOCAL : REACH_GLOBAL].type;
        own->reaches[i] =
            type && string_equal(type, REACHES[REACH_LOCAL].type) ? REACH_LOCAL : REACH_GLOBAL;
        is_valid = is_valid && type && string_equal(type, REACHES[own->reaches[i]].type);
    }
    if (!is_valid) {
        reader->ok =
            FAIL_INPUT(reader->error, "%s must have %s or %s for each of the %d layers", TYPES_KEY,
                       REACHES[REACH_GLOBAL].type, REACHES[REACH_LOCAL].type, (int)config->layers);
    }
    int64_t both_sides = config_count(reader, "local_attention", 128, 2, MAX_ROWS);
    own->window = config_count(reader, "sliding_window", both_sides / 2, 1, MAX_ROWS);
}

static bool is_scaled(const json_t *rotary) {
    const json_t *type = json_object_get(rotary, "rope_type");
    type = type ? type : json_object_get(rotary, "type");
    return type && !(json_is_string(type) && string_equal(json_string_value(type), "default"));
}

/* The nested value wins. An older local one that is null stands for the global one. */
static void read_thetas(ConfigReader *reader, ModernBertConfig *own) {
    const json_t *both = config_value(reader, ROTARY_KEY);
    config_refuse(reader, "rope_scaling", is_scaled(config_value(reader, "rope_scaling")));
    for (Reach reach = 0; reach < REACH_KINDS; reach++) {
        const char *key = REACHES[reach].theta_key;
        bool follows = reach == REACH_LOCAL && json_is_null(json_object_get(reader->json, key));
        double older = config_positive(reader, key,
                                       follows ? own->thetas[REACH_GLOBAL] : REACHES[reach].theta);
        ConfigReader nested = {json_object_get(both, REACHES[reach].type), reader->error,
                               reader->ok};
        own->thetas[reach] = config_positive(&nested, "rope_theta", older);
        reader->ok = nested.ok;
        config_refuse(reader, ROTARY_KEY, is_scaled(both) || is_scaled(nested.json));
    }
}

static void read_sizes(ConfigReader *reader, ModelConfig *config) {
    config->vocabulary = config_count(reader, "vocab_size", 50368, 1, MAX_ROWS);
    config->hidden = config->embedding_size =
        config_count(reader, "hidden_size", 768, 1, MAX_WIDTH);
    config->intermediate = config_count(reader, "intermediate_size", 1152, 1, MAX_WIDTH);
    config->layers = config_count(reader, "num_hidden_layers", 22, 1, MAX_LAYERS);
    config->heads = config_count(reader, "num_attention_heads", 12, 1, MAX_WIDTH);
    config->usual_length = config_count(reader, "max_position_embeddings", 8192, 1, MAX_WIDTH);
    config->pad_token =
        json_is_null(json_object_get(reader->json, "pad_token_id"))
            ? -1
            : config_count(reader, "pad_token_id", config->vocabulary > 50283 ? 50283 : -1, -1,
                           config->vocabulary - 1);
    if (reader->ok && config->hidden % (2 * config->heads) != 0) {
        reader->ok =
            FAIL_INPUT(reader->error, "hidden_size must be a multiple of twice "
                                      "num_attention_heads, as rotary positions pair features");
    }
    int64_t head_size = config->hidden / config->heads;
    config_refuse(reader, "head_dim",
                  config_count(reader, "head_dim", head_size, 1, MAX_WIDTH) != head_size);
}

bool modernbert_read_config(ConfigReader *reader, ModelConfig *config) {
    ModernBertConfig *own = config->own;
    config_refuse_variants(reader);
    /* Ettin's first decoders have this model type too. */
    config_refuse(reader, "is_causal", config_flag(reader, "is_causal", false));
    config_refuse(reader, "causal_mask", config_flag(reader, "causal_mask", false));
    read_sizes(reader, config);
    read_reaches(reader, config);
    read_thetas(reader, own);
    config->activation = config_activation(reader, "hidden_activation", "gelu");
    own->head_activation = config_activation(reader, "classifier_activation", "gelu");
    config->norm_epsilon = config_fraction(reader, "norm_eps", 1e-5);
    config->initial_deviation = config_fraction(reader, "initializer_range", 0.02);
    own->initial_cutoff = config_positive(reader, "initializer_cutoff_factor", 2);
    own->embedding_dropout = config_fraction(reader, "embedding_dropout", 0);
    config->dropout = config_fraction(reader, "mlp_dropout", 0);
    config->attention_dropout = config_fraction(reader, "attention_dropout", 0);
    config->token_dropout = config->sequence_dropout =
        config_fraction(reader, "classifier_dropout", 0);
    own->norm_bias = config_flag(reader, "norm_bias", false);
    own->attention_bias = config_flag(reader, "attention_bias", false);
    own->feed_forward_bias = config_flag(reader, "mlp_bias", false);
    own->head_bias = config_flag(reader, "classifier_bias", false);
    own->decoder_bias = config_flag(reader, "decoder_bias", true);
    config->ties_decoder = config_flag(reader, "tie_word_embeddings", true);
    return reader->ok;
}

void modernbert_hash_config(const ModelConfig *config, Hash *hash) {
    const ModernBertConfig *own = modernbert_config(config);
    const double settings[] = {own->thetas[REACH_GLOBAL], own->thetas[REACH_LOCAL],
                               (double)own->window, own->embedding_dropout, own->initial_cutoff};
    hash_add(hash, settings, sizeof settings);
    for (int64_t i = 0; i < config->layers; i++) {
        hash_add_text(hash, REACHES[own->reaches[i]].type);
    }
    hash_add_text(hash, activation_name(own->head_activation));
}

bool modernbert_write_defaults(const ModelConfig *config, json_t *json) {
    const ModernBertConfig *own = modernbert_config(config);
    const struct {
        const char *key;
        json_t *value;
        const char *unless; /* a key that would overrule it */
    } settings[] = {
        {"hidden_size", .value = json_integer(config->hidden)},
        {"intermediate_size", .value = json_integer(config->intermediate)},
        {"num_hidden_layers", .value = json_integer(config->layers)},
        {"num_attention_heads", .value = json_integer(config->heads)},
        {"max_position_embeddings", .value = json_integer(config->usual_length)},
        {"local_attention", json_integer(2 * own->window), "sliding_window"},
        {PERIOD_KEY, json_integer(DEFAULT_PERIOD), TYPES_KEY},
        {REACHES[REACH_GLOBAL].theta_key, json_real(own->thetas[REACH_GLOBAL]), ROTARY_KEY},
        {REACHES[REACH_LOCAL].theta_key, json_real(own->thetas[REACH_LOCAL]), ROTARY_KEY},
        {"hidden_activation", .value = json_string("gelu")},
        {"classifier_activation", .value = json_string("gelu")},
        {"classifier_pooling", .value = json_string("cls")},
        {"norm_eps", .value = json_real(config->norm_epsilon)},
        {"initializer_range", .value = json_real(config->initial_deviation)},
        {"embedding_dropout", .value = json_real(own->embedding_dropout)},
        {"attention_dropout", .value = json_real(config->attention_dropout)},
        {"mlp_dropout", .value = json_real(config->dropout)},
        {"classifier_dropout", .value = json_real(config->sequence_dropout)},
        {"norm_bias", .value = json_boolean(own->norm_bias)},
        {"attention_bias", .value = json_boolean(own->attention_bias)},
        {"mlp_bias", .value = json_boolean(own->feed_forward_bias)},
        {"classifier_bias", .value = json_boolean(own->head_bias)},
        {"decoder_bias", .value = json_boolean(own->decoder_bias)},
        {"tie_word_embeddings", .value = json_boolean(config->ties_decoder)},
    };
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        bool is_overruled = settings[i].unless && json_object_get(json, settings[i].unless);
        ok &= is_overruled || json_object_set(json, settings[i].key, settings[i].value) == 0;
        json_decref(settings[i].value);
    }
    return ok;
}

bool modernbert_complete_saved_config(const ModelConfig *config, json_t *json) {
    bool ok = true;
    for (Reach reach = 0; reach < REACH_KINDS; reach++) {
        ok &= json_object_set_new(json, REACHES[reach].theta_key,
                                  json_real(modernbert_config(config)->thetas[reach])) == 0;
    }
    return ok;
}
