/* What tells the encoder families apart: names in config.json and in the weights. */
#ifndef PACKTRAIN_MODEL_FAMILY_H
#define PACKTRAIN_MODEL_FAMILY_H

#include <jansson.h>

#include "model/layers.h"

/* Keys of config.json; NULL where the family has no such setting. */
typedef struct {
    const char *hidden, *layers, *heads, *intermediate, *token_types;
    const char *activation, *norm_epsilon;
    const char *dropout, *attention_dropout, *head_dropout;
} ConfigKeys;

/* Module names; all but the first are within a layer. */
typedef struct {
    const char *layers;
    const char *query, *key, *value, *attention_output, *attention_norm;
    const char *expand, *contract, *output_norm;
} ModuleNames;

typedef struct {
    const char *model_type;
    const char *class_prefix; /* of Transformers' classes */
    const char *root;         /* the body's module */
    int64_t default_layers;
    bool drops_attention_output;
    ConfigKeys keys;
    ModuleNames modules;
} Family;

typedef struct {
    const Family *family;
    int64_t vocabulary, positions, token_types;
    int64_t hidden, layers, heads, intermediate;
    int64_t pad_token; /* negative when there is none */
    Activation activation;
    double norm_epsilon, initial_deviation;
    double dropout, attention_dropout, head_dropout;
} EncoderConfig;

/* Absent keys get Transformers' defaults. The caller adds the file's name to an error. */
bool family_read_config(const json_t *json, EncoderConfig *config, Error *error);

#endif
