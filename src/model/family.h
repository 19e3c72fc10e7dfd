/* What tells the families apart: names in config.json and in the weights. */
#ifndef PACKTRAIN_MODEL_FAMILY_H
#define PACKTRAIN_MODEL_FAMILY_H

#include <jansson.h>

#include "model/config.h"
#include "model/nn/attention.h"
#include "model/nn/layers.h"

/* Keys of config.json; NULL where the family has no such setting. */
typedef struct {
    const char *hidden, *layers, *heads, *intermediate, *token_types;
    const char *activation, *norm_epsilon;
    const char *dropout, *attention_dropout, *token_dropout, *sequence_dropout;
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

typedef struct {
    const char *model_type;
    const char *class_prefix; /* of Transformers' classes */
    /* The rest, but for has_decoder, is for encoders. */
    const char *root; /* the body's module */
    int64_t default_layers, default_vocabulary;
    bool has_decoder;
    bool drops_attention_output;
    bool counts_from_pad; /* positions follow the pad token's id, 1 by default, and skip pads */
    const ConfigKeys *keys;
    const ModuleNames *modules;
    const MaskedHeadNames *masked_head;
    const SequenceHeadNames *sequence_head;
} Family;

typedef struct {
    int64_t decoder_layers, head_size;
    int64_t buckets, max_distance; /* of the relative position bias */
    int64_t start_token, end_token;
    bool gated;         /* the feed-forward sublayer, as in v1.1 */
    bool scales_output; /* before the head, as in the original */
} T5Config;

/* A new setting must also go into model_hash. */
typedef struct {
    const Family *family;
    int64_t vocabulary, positions, token_types;
    int64_t hidden, layers, heads, intermediate;
    int64_t pad_token; /* negative when there is none */
    Activation activation;
    double norm_epsilon, initial_deviation;
    double dropout, attention_dropout, token_dropout, sequence_dropout;
    bool ties_decoder; /* the head that predicts tokens is the word table */
    T5Config t5;       /* zero for an encoder; T5 in turn has no positions and no token types */
} ModelConfig;

/* The row of the position table that an example's first token takes. */
int64_t config_first_position(const ModelConfig *config);

/* A new config.json that spells out every setting we read. */
json_t *family_default_config(const char *model_type, Error *error);

/* Absent keys get Transformers' defaults. The caller adds the file's name to an error. */
bool family_read_config(const json_t *json, ModelConfig *config, Error *error);

bool family_read_activation(ConfigReader *reader, const char *key, const char *otherwise,
                            ModelConfig *config);

#endif
