#include "model/deberta/config.h"

#include <string.h>
#include <strings.h>

#include "base/sizes.h"
#include "base/strings.h"

/* Relative positions set no limit, so this one is only as far as they were checked. */
enum { LONGEST_EXAMPLE = 8192 };

static const ConfigKeys KEYS = {BERT_LAYER_KEYS, .sequence_dropout = "cls_dropout"};
static const ModuleNames MODULES = {"encoder.layer",           "attention.self.query_proj",
                                    "attention.self.key_proj", "attention.self.value_proj",
                                    "attention.output.dense",  "attention.output.LayerNorm",
                                    "intermediate.dense",      "output.dense",
                                    "output.LayerNorm"};
static const SequenceHeadNames SEQUENCE = {"pooler.dense", "gelu", "classifier", false, -1};

/* With "legacy": false. It is always tied. */
static const MaskedHeadNames NEWER_MASKED = {
    "lm_predictions.lm_head.dense", "lm_predictions.lm_head.LayerNorm",
    "lm_predictions.lm_head.decoder", "lm_predictions.lm_head", NULL};

const BertVariant DEBERTA_VARIANT = {
    .root = "deberta",
    .defaults = {128100, 1536, 24, 24, 6144},
    .drops_attention_output = true,
    .keys = &KEYS,
    .modules = &MODULES,
    .masked_head = &BERT_MASKED,
    .sequence_head = &SEQUENCE,
};

const DebertaConfig *deberta_config(const ModelConfig *config) {
    return config->own;
}

int deberta_relative_terms(const ModelConfig *config) {
    return deberta_config(config)->content_to_position +
           deberta_config(config)->position_to_content;
}

/* Whether a setting has the word, as in "p2c|c2p" or ["p2c", "c2p"]. */
static bool lists(ConfigReader *reader, const char *key, const char *word) {
    const json_t *list = config_value(reader, key);
    bool found = false;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *item = json_string_value(json_array_get(list, i));
        found |= item && string_equal(item, word);
    }
    for (const char *rest = json_is_array(list) ? "" : config_name(reader, key, ""); *rest;) {
        rest += strspn(rest, "| ");
        size_t size = strcspn(rest, "| ");
        found |= size == strlen(word) && strncasecmp(rest, word, size) == 0;
        rest += size;
    }
    return found;
}

static void read_relative_positions(ConfigReader *reader, ModelConfig *config) {
    DebertaConfig *own = config->own;
    own->content_to_position = lists(reader, "pos_att_type", "c2p");
    own->position_to_content = lists(reader, "pos_att_type", "p2c");
    own->normalises_distances = lists(reader, "norm_rel_ebd", "layer_norm");
    own->shares_projections = config_flag(reader, "share_att_key", false);
    int64_t distance = config_count(reader, "max_relative_positions", -1, -1, MAX_WIDTH);
    own->max_distance = distance > 0 ? distance : config->usual_length;
    int64_t buckets = config_count(reader, "position_buckets", -1, -1, MAX_WIDTH);
    own->buckets = buckets > 0 ? buckets : 0;
    /* These would leave weights unused, or the buckets undefined. */
    bool is_relative = config_flag(reader, "relative_attention", false);
    if (reader->ok && (is_relative != (deberta_relative_terms(config) > 0) ||
                       (own->normalises_distances && !is_relative))) {
        reader->ok = FAIL_INPUT(
            reader->error, "relative_attention must be true if pos_att_type or norm_rel_ebd is "
                           "set, and then needs c2p or p2c in pos_att_type");
    }
    config_refuse(reader, "position_buckets",
                  is_relative && buckets > 0 &&
                      (buckets < 2 || buckets / 2 >= own->max_distance - 1));
}

static void refuse_other_width(ConfigReader *reader, const char *key, int64_t width) {
    config_refuse(reader, key, config_count(reader, key, width, 1, MAX_WIDTH) != width);
}

bool deberta_read_config(ConfigReader *reader, ModelConfig *config) {
    if (!bert_read_config(reader, config)) {
        return false;
    }
    BertConfig *bert = config->own;
    config->usual_length = config->positions;
    config->positions = config_flag(reader, "position_biased_input", true) ? config->positions : 0;
    config->token_types = config_count(reader, "type_vocab_size", 0, 0, MAX_WIDTH);
    config->norm_epsilon = config_fraction(reader, KEYS.norm_epsilon, 1e-7);
    bert->pooler_dropout = config_fraction(reader, "pooler_dropout", 0);
    bert->pooler_activation = config_activation(reader, "pooler_hidden_act", "gelu");
    if (!config_flag(reader, "legacy", true)) {
        bert->masked_head = &NEWER_MASKED;
        config->ties_decoder = true;
    }
    read_relative_positions(reader, config);
    refuse_other_width(reader, "embedding_size", config->hidden);
    refuse_other_width(reader, "pooler_hidden_size", config->hidden);
    refuse_other_width(reader, "attention_head_size", config->hidden / config->heads);
    if (config_count(reader, "conv_kernel_size", 0, 0, MAX_WIDTH) > 0) {
        return FAIL_INPUT(reader->error, "conv_kernel_size, as in DeBERTa-v2's xlarge and xxlarge, "
                                         "is not supported; use a DeBERTa-v3");
    }
    return reader->ok;
}

void deberta_hash_config(const ModelConfig *config, Hash *hash) {
    const DebertaConfig *own = deberta_config(config);
    const int64_t settings[] = {own->buckets, own->max_distance, own->content_to_position,
                                own->position_to_content};
    hash_add(hash, settings, sizeof settings);
    hash_add(hash, &own->bert.pooler_dropout, sizeof(double));
    hash_add_text(hash, activation_name(own->bert.pooler_activation));
}

bool deberta_write_defaults(const ModelConfig *config, json_t *json) {
    json_t *own = json_pack(
        "{s:I, s:i, s:b, s:b, s:s, s:i, s:i, s:s, s:b, s:f, s:s, s:b}", "max_position_embeddings",
        (json_int_t)config->usual_length, "type_vocab_size", 0, "position_biased_input", true,
        "relative_attention", false, "pos_att_type", "none", "position_buckets", -1,
        "max_relative_positions", -1, "norm_rel_ebd", "none", "share_att_key", false,
        "pooler_dropout", 0.0, "pooler_hidden_act", "gelu", "legacy", true);
    bool ok = bert_write_defaults(config, json);
    return json_object_update_new(json, own) == 0 && ok;
}

size_t deberta_max_length(const ModelConfig *config) {
    return config->positions > 0 ? (size_t)config->positions
                                 : larger((size_t)config->usual_length, LONGEST_EXAMPLE);
}
