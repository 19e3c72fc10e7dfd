/* Marian's config.json. */
#ifndef PACKTRAIN_MODEL_MARIAN_CONFIG_H
#define PACKTRAIN_MODEL_MARIAN_CONFIG_H

#include "model/family.h"

/* The ModelConfig has the encoder's sizes. */
typedef struct {
    int64_t decoder_layers, decoder_heads, decoder_intermediate;
    int64_t positions; /* of a source, and of a target */
    double activation_dropout;
    bool scales_embeddings;
} MarianConfig;

const MarianConfig *marian_config(const ModelConfig *config);

/* A copy that has the sizes of the encoder or of the decoder. */
ModelConfig marian_stack_config(const ModelConfig *config, bool decodes);

bool marian_read_config(ConfigReader *reader, ModelConfig *config);
void marian_hash_config(const ModelConfig *config, Hash *hash);
bool marian_complete_saved_config(const ModelConfig *config, json_t *json);

#endif
