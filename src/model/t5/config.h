/* T5's config.json. */
#ifndef PACKTRAIN_MODEL_T5_CONFIG_H
#define PACKTRAIN_MODEL_T5_CONFIG_H

#include "model/config.h"
#include "model/family.h"

bool t5_read_config(ConfigReader *reader, ModelConfig *config);

/* Sets the keys by which every version of Transformers gets the head right. */
bool t5_describe_head(const ModelConfig *config, json_t *json);

#endif
