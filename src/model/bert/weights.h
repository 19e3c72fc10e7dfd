/* Finding and starting the weights of BERT and its relatives. */
#ifndef PACKTRAIN_MODEL_BERT_WEIGHTS_H
#define PACKTRAIN_MODEL_BERT_WEIGHTS_H

#include "model/family.h"

const StoredTensor *bert_find_stored(const ModelConfig *config, const Weights *weights,
                                     const char *name);
LayerLists bert_layer_lists(const ModelConfig *config);
void bert_initialise(const ModelConfig *config, const Parameter *parameter, uint64_t seed,
                     float *values);

#endif
