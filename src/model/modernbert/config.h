/* ModernBERT's config.json, as Transformers 4 and 5 write it. */
#ifndef PACKTRAIN_MODEL_MODERNBERT_CONFIG_H
#define PACKTRAIN_MODEL_MODERNBERT_CONFIG_H

#include "model/family.h"

/* What a layer's attention reaches: the whole example, or a window. */
typedef enum { REACH_GLOBAL, REACH_LOCAL, REACH_KINDS } Reach;

typedef struct {
    Reach reaches[MAX_LAYERS];
    double thetas[REACH_KINDS]; /* of the rotary positions */
    int64_t window;             /* to each side */
    double embedding_dropout;   /* the shared `dropout` is that within the feed-forward network */
    double initial_cutoff;      /* in deviations */
    Activation head_activation;
    bool norm_bias, attention_bias, feed_forward_bias, head_bias, decoder_bias;
} ModernBertConfig;

const ModernBertConfig *modernbert_config(const ModelConfig *config);

bool modernbert_read_config(ConfigReader *reader, ModelConfig *config);
void modernbert_hash_config(const ModelConfig *config, Hash *hash);
bool modernbert_write_defaults(const ModelConfig *config, json_t *json);

/* Sets the older keys of the rotary positions, without which Transformers 4 takes its defaults. */
bool modernbert_complete_saved_config(const ModelConfig *config, json_t *json);

#endif
