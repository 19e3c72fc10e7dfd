/* The settings of BERT and its relatives, which differ mostly in names. */
#ifndef PACKTRAIN_MODEL_BERT_CONFIG_H
#define PACKTRAIN_MODEL_BERT_CONFIG_H

#include "model/family.h"

/* Keys of config.json; NULL where the family has no such setting. */
typedef struct {
    const char *hidden, *layers, *heads, *intermediate, *token_types;
    const char *activation, *norm_epsilon;
    const char *dropout, *attention_dropout, *token_dropout, *sequence_dropout, *span_dropout;
} ConfigKeys;

/* Module names; all but the first are within a layer. */
typedef struct {
    const char *layers;
    const char *query, *key, *value, *attention_output, *attention_norm;
    const char *expand, *contract, *output_norm;
} ModuleNames;

/* The masked language model's head. */
typedef struct {
    const char *transform, *norm, *decoder;
    const char *tied_bias;  /* the module that has the decoder's bias when its weight is tied */
    const char *activation; /* NULL: that of the layers */
} MaskedHeadNames;

/* The head for whole texts: a dense layer on the first token, then the classifier. */
typedef struct {
    const char *pooler, *activation, *classifier;
    bool drops_input;
    double default_dropout; /* negative: that of the layers */
} SequenceHeadNames;

/* What a relative's Family has for its `variant`. */
typedef struct {
    const char *root; /* the body's module */
    struct {
        int64_t vocabulary, hidden, layers, heads, intermediate;
    } defaults;
    bool drops_attention_output;
    bool counts_from_pad; /* positions follow the pad token's id, 1 by default, and skip pads */
    const ConfigKeys *keys;
    const ModuleNames *modules;
    const MaskedHeadNames *masked_head;
    const SequenceHeadNames *sequence_head;
} BertVariant;

typedef struct {
    int64_t first_position; /* the row of the position table that an example's first token takes */
    /* These start as the variant's. */
    const MaskedHeadNames *masked_head;
    Activation pooler_activation;
    double pooler_dropout; /* before its dense layer */
} BertConfig;

/* BERT's and RoBERTa's names, which most relatives keep. */
#define BERT_LAYER_KEYS                                                                            \
    .hidden = "hidden_size", .layers = "num_hidden_layers", .heads = "num_attention_heads",        \
    .intermediate = "intermediate_size", .activation = "hidden_act",                               \
    .norm_epsilon = "layer_norm_eps", .dropout = "hidden_dropout_prob",                            \
    .attention_dropout = "attention_probs_dropout_prob"
extern const ConfigKeys BERT_KEYS;
extern const ModuleNames BERT_MODULES;
extern const MaskedHeadNames BERT_MASKED, ROBERTA_MASKED;
extern const SequenceHeadNames ROBERTA_SEQUENCE;

const BertVariant *bert_variant(const ModelConfig *config);
const BertConfig *bert_config(const ModelConfig *config);

bool bert_read_config(ConfigReader *reader, ModelConfig *config);
void bert_hash_config(const ModelConfig *config, Hash *hash);
bool bert_write_defaults(const ModelConfig *config, json_t *json);
size_t bert_max_length(const ModelConfig *config);

#endif
