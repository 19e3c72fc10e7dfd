/* Like Transformers, this ignores the keys that older files have from BART, such as
 * normalize_before and static_position_embeddings. */
#include "model/marian/config.h"

enum { USUAL_VOCABULARY = 58101, USUAL_PAD = USUAL_VOCABULARY - 1 };

const MarianConfig *marian_config(const ModelConfig *config) {
    return config->own;
}

ModelConfig marian_stack_config(const ModelConfig *config, bool decodes) {
    ModelConfig stack = *config;
    if (decodes) {
        stack.layers = marian_config(config)->decoder_layers;
        stack.heads = marian_config(config)->decoder_heads;
        stack.intermediate = marian_config(config)->decoder_intermediate;
    }
    return stack;
}

static void refuse_unsupported(ConfigReader *reader) {
    static const char *const SHARING[] = {"share_encoder_decoder_embeddings",
                                          "tie_word_embeddings"};
    static const char *const LAYER_DROPS[] = {"encoder_layerdrop", "decoder_layerdrop"};
    config_refuse_variants(reader);
    for (size_t i = 0; i < COUNT_OF(SHARING); i++) {
        if (!config_flag(reader, SHARING[i], true) && reader->ok) {
            reader->ok = FAIL_INPUT(reader->error,
                                    "%s must be true: a model with several tables of embeddings is "
                                    "not supported",
                                    SHARING[i]);
        }
    }
    for (size_t i = 0; i < COUNT_OF(LAYER_DROPS); i++) {
        if (config_fraction(reader, LAYER_DROPS[i], 0) > 0 && reader->ok) {
            reader->ok = FAIL_INPUT(reader->error, "dropping layers is not supported; set %s to 0",
                                    LAYER_DROPS[i]);
        }
    }
}

/* Transformers lets the name that all models share win, and older files have both. */
static const char *alias_or(const ConfigReader *reader, const char *alias, const char *key) {
    return config_value(reader, alias) ? alias : key;
}

static int64_t read_heads(ConfigReader *reader, const char *key, int64_t hidden) {
    int64_t heads = config_count(reader, key, 16, 1, MAX_WIDTH);
    if (reader->ok && hidden % heads != 0) {
        reader->ok = FAIL_INPUT(reader->error, "d_model must be a multiple of %s", key);
    }
    return heads;
}

static int64_t read_token(ConfigReader *reader, const char *key, int64_t otherwise,
                          int64_t vocabulary) {
    int64_t token = config_token(reader, key, otherwise, vocabulary);
    if (reader->ok && token < 0) {
        reader->ok = FAIL_INPUT(reader->error, "%s must be an id below vocab_size", key);
    }
    return token;
}

bool marian_read_config(ConfigReader *reader, ModelConfig *config) {
    MarianConfig *marian = config->own;
    refuse_unsupported(reader);
    config->vocabulary = config_count(reader, "vocab_size", USUAL_VOCABULARY, 2, MAX_ROWS);
    config->embedding_size = config->hidden =
        config_count(reader, alias_or(reader, "hidden_size", "d_model"), 1024, 1, MAX_WIDTH);
    config->layers = config_count(reader, alias_or(reader, "num_hidden_layers", "encoder_layers"),
                                  12, 1, MAX_LAYERS);
    config->heads = read_heads(
        reader, alias_or(reader, "num_attention_heads", "encoder_attention_heads"), config->hidden);
    config->intermediate = config_count(reader, "encoder_ffn_dim", 4096, 1, MAX_WIDTH);
    marian->decoder_layers = config_count(reader, "decoder_layers", 12, 1, MAX_LAYERS);
    marian->decoder_heads = read_heads(reader, "decoder_attention_heads", config->hidden);
    marian->decoder_intermediate = config_count(reader, "decoder_ffn_dim", 4096, 1, MAX_WIDTH);
    marian->positions = config_count(reader, "max_position_embeddings", 1024, 2, MAX_WIDTH);
    marian->scales_embeddings = config_flag(reader, "scale_embedding", false);
    marian->activation_dropout = config_fraction(reader, "activation_dropout", 0);
    config->dropout = config_fraction(reader, "dropout", 0.1);
    config->attention_dropout = config_fraction(reader, "attention_dropout", 0);
    config->activation = config_activation(reader, "activation_function", "gelu");
    config->initial_deviation = config_positive(reader, "init_std", 0.02);
    config->norm_epsilon = 1e-5;
    config->ties_decoder = true;
    config->pad_token = read_token(reader, "pad_token_id", USUAL_PAD, config->vocabulary);
    config->start_token =
        read_token(reader, "decoder_start_token_id", USUAL_PAD, config->vocabulary);
    config->end_token = read_token(reader, "eos_token_id", 0, config->vocabulary);
    return reader->ok;
}

void marian_hash_config(const ModelConfig *config, Hash *hash) {
    const MarianConfig *marian = marian_config(config);
    const int64_t settings[] = {marian->decoder_heads, marian->scales_embeddings,
                                config->start_token, config->end_token};
    hash_add(hash, settings, sizeof settings);
    hash_add(hash, &marian->activation_dropout, sizeof(double));
}

/* Transformers' loss takes this for the number of logits, and the vocabulary may have grown. */
bool marian_complete_saved_config(const ModelConfig *config, json_t *json) {
    return json_object_set_new(json, "decoder_vocab_size", json_integer(config->vocabulary)) == 0;
}
