/* MPNet: RoBERTa without token types, and with one relative position bias for all layers. */
#include "model/bert/bert.h"
#include "model/nn/bucket_bias.h"

/* Transformers computes with these, whatever config.json says. */
enum { PAD_TOKEN = 1, BUCKETS = 32, MAX_DISTANCE = 128 };

static const ConfigKeys KEYS = {BERT_LAYER_KEYS};
static const ModuleNames MODULES = {"encoder.layer",      "attention.attn.q", "attention.attn.k",
                                    "attention.attn.v",   "attention.attn.o", "attention.LayerNorm",
                                    "intermediate.dense", "output.dense",     "output.LayerNorm"};
static const BertVariant VARIANT = {
    .root = "mpnet",
    .defaults = {30527, 768, 12, 12, 3072},
    .drops_attention_output = true,
    .counts_from_pad = true,
    .keys = &KEYS,
    .modules = &MODULES,
    .masked_head = &ROBERTA_MASKED,
    .sequence_head = &ROBERTA_SEQUENCE,
};

static bool read_config(ConfigReader *reader, ModelConfig *config) {
    static const char BUCKETS_KEY[] = "relative_attention_num_buckets";
    if (!bert_read_config(reader, config)) {
        return false;
    }
    config_refuse(reader, "pad_token_id", config->pad_token != PAD_TOKEN);
    config_refuse(reader, BUCKETS_KEY,
                  config_count(reader, BUCKETS_KEY, BUCKETS, 1, MAX_WIDTH) != BUCKETS);
    return reader->ok;
}

static void add_bias(const void *bias, Scope layer, Attention *attention) {
    (void)layer;
    attention->relative.bias = bias;
}

static States body(Scope model, const ModelConfig *config, ModelInputs inputs) {
    States states = bert_embed(model, config, inputs);
    int64_t length = tensor_size(inputs.tokens, 1);
    Tensor bias = bucket_bias_at(scope_enter(model, "mpnet.encoder.relative_attention_bias"),
                                 (BucketBias){config->heads, BUCKETS, MAX_DISTANCE, false},
                                 attention_offsets(model.graph, length), length);
    return bert_run_layers(model, config, inputs, states,
                           (RelativePositions){add_bias, tensor_transpose(bias, DIMS(1, 0))});
}

const Family MPNET_FAMILY = {
    .model_type = "mpnet",
    .class_prefix = "MPNet",
    .name = "MPNet",
    .example = "sentence-transformers/all-mpnet-base-v2",
    .variant = &VARIANT,
    .read_config = read_config,
    .write_defaults = bert_write_defaults,
    .body = body,
    BERT_SHARED_MEMBERS,
};
