/* The config.json of DeBERTa-v2 and v3, which share the model type. */
#ifndef PACKTRAIN_MODEL_DEBERTA_CONFIG_H
#define PACKTRAIN_MODEL_DEBERTA_CONFIG_H

#include "model/bert/config.h"

typedef struct {
    BertConfig bert;      /* first, as BERT's functions read it */
    int64_t buckets;      /* in each direction; 0 if each distance has a vector of its own */
    int64_t max_distance; /* beyond which all distances are alike */
    /* The two relative terms of a score: the query with the distance's key, and the key with the
     * distance's query. */
    bool content_to_position, position_to_content;
    bool shares_projections; /* distances go through the projections of the tokens */
    bool normalises_distances;
} DebertaConfig;

extern const BertVariant DEBERTA_VARIANT;

const DebertaConfig *deberta_config(const ModelConfig *config);
int deberta_relative_terms(const ModelConfig *config);

bool deberta_read_config(ConfigReader *reader, ModelConfig *config);
void deberta_hash_config(const ModelConfig *config, Hash *hash);
bool deberta_write_defaults(const ModelConfig *config, json_t *json);
size_t deberta_max_length(const ModelConfig *config);

#endif
