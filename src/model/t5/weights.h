/* Finding and starting T5's weights. */
#ifndef PACKTRAIN_MODEL_T5_WEIGHTS_H
#define PACKTRAIN_MODEL_T5_WEIGHTS_H

#include "model/t5/config.h"

/* The word table may be stored under the name of any of its uses. */
const StoredTensor *t5_find_stored(const ModelConfig *config, const Weights *weights,
                                   const char *name);

/* config.json cannot tell whether the head is tied: Transformers 5 writes that it is for every
 * model, and looks at the weights when it loads them. */
bool t5_find_tie(const ModelConfig *config, const Weights *weights, bool *ties, Error *error);

LayerLists t5_layer_lists(const ModelConfig *config);
void t5_initialise(const ModelConfig *config, const Parameter *parameter, uint64_t seed,
                   float *values);

#endif
