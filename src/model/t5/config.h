/* T5's config.json. */
#ifndef PACKTRAIN_MODEL_T5_CONFIG_H
#define PACKTRAIN_MODEL_T5_CONFIG_H

#include "model/family.h"

/* What a Family has for its `variant`. */
typedef struct {
    struct {
        int64_t vocabulary, intermediate, heads, layers;
        const char *feed_forward;
    } defaults;
    bool may_scale_output;
} T5Variant;

typedef struct {
    int64_t decoder_layers, head_size;
    int64_t buckets, max_distance; /* of the relative position bias */
    bool gated;                    /* the feed-forward sublayer, as in v1.1 */
    bool scales_output;            /* before the head, as in the original */
} T5Config;

const T5Config *t5_config(const ModelConfig *config);

bool t5_read_config(ConfigReader *reader, ModelConfig *config);
void t5_hash_config(const ModelConfig *config, Hash *hash);

/* Sets the keys from which every version of Transformers builds the right head. */
bool t5_complete_saved_config(const ModelConfig *config, json_t *json);

#endif
