/* A model's settings, and checked reading of them from config.json. */
#ifndef PACKTRAIN_MODEL_CONFIG_H
#define PACKTRAIN_MODEL_CONFIG_H

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"
#include "model/nn/layers.h"

enum { MAX_LAYERS = 256, MAX_WIDTH = 1 << 17, MAX_ROWS = 1 << 24 };

typedef struct Family Family;

/* What code outside a family may know of a model. A new setting that changes the formulas, but no
 * parameter's shape, must also go into model_hash or the family's hash_config. */
typedef struct {
    const Family *family;
    void *own; /* the family's own settings, in a struct that only it knows */
    int64_t vocabulary, positions, token_types; /* rows of the embedding tables; 0 for no table */
    int64_t embedding_size;                     /* the width of those tables */
    int64_t hidden, layers, heads, intermediate;
    int64_t key_heads, head_size;   /* of FORM_DECODER; 0 in other forms */
    int64_t usual_length;           /* that it was pretrained at, if no table tells; or 0 */
    int64_t pad_token;              /* negative when there is none */
    int64_t start_token, end_token; /* of generated text; 0 in a model that generates none */
    bool positions_skip_pad;        /* a pad token within a text is not counted in the positions */
    Activation activation;
    double norm_epsilon, initial_deviation;
    double dropout, attention_dropout, token_dropout, sequence_dropout, span_dropout;
    bool ties_decoder; /* the head that predicts tokens uses the word embeddings as its matrix */
    bool pools_mean;   /* the head for whole texts takes the mean of the tokens, not one */
} ModelConfig;

/* Keeps the first error, so that reading needs one check at the end. A null value counts as absent,
 * and so does a NULL key. */
typedef struct {
    const json_t *json;
    Error *error;
    bool ok;
} ConfigReader;

const json_t *config_value(const ConfigReader *reader, const char *key);
int64_t config_count(ConfigReader *reader, const char *key, int64_t otherwise, int64_t least,
                     int64_t most);
double config_fraction(ConfigReader *reader, const char *key, double otherwise);
double config_positive(ConfigReader *reader, const char *key, double otherwise);
bool config_flag(ConfigReader *reader, const char *key, bool otherwise);
const char *config_name(ConfigReader *reader, const char *key, const char *otherwise);

/* A token's id, or the first of a list. Null gives -1, and so does an id without a row. */
int64_t config_token(ConfigReader *reader, const char *key, int64_t otherwise, int64_t vocabulary);

Activation config_activation(ConfigReader *reader, const char *key, const char *otherwise);

void config_refuse(ConfigReader *reader, const char *key, bool is_unsupported);

/* Refuses the settings that make Transformers compute a variant of a model, such as pruned heads.
 */
bool config_refuse_variants(ConfigReader *reader);

typedef struct {
    const char *key;
    json_t *value;
} ConfigSetting;

/* Sets those that `json` lacks. Takes over all the values. */
bool config_add_missing(json_t *json, const ConfigSetting *settings, size_t count);

/* Applies --config_overrides, such as "n_layers=2,dropout=0.2". Each key must be in `known`, whose
 * value gives its type. */
bool config_override(json_t *config, json_t *known, const char *list, Error *error);

#endif
