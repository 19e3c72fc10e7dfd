/* Rotary positions in config.json. Transformers 4 has rope_theta and rope_scaling; 5 has
 * rope_parameters, for Gemma 3 under each type of layer. */
#ifndef PACKTRAIN_MODEL_LLAMA_ROPE_H
#define PACKTRAIN_MODEL_LLAMA_ROPE_H

#include "model/llama/config.h"

/* By whether a layer has a window. */
static const char *const LAYER_TYPES[2] = {"full_attention", "sliding_attention"};

void llama_read_rope(ConfigReader *reader, ModelConfig *config);

/* Sets both forms, as each version takes its defaults for the other's. */
bool llama_write_rope(const ModelConfig *config, json_t *json);

#endif
