/* What is particular to T5 in finding or starting its weights. */
#ifndef PACKTRAIN_MODEL_T5_WEIGHTS_H
#define PACKTRAIN_MODEL_T5_WEIGHTS_H

#include "model/family.h"
#include "store/weights.h"

/* The word table may be stored under the name of any of its uses. */
const StoredTensor *t5_find_stored(const Weights *weights, const char *name);

/* Whether the head is the word table. config.json cannot tell: Transformers 5 writes that it is for
 * every model, and then looks into the file. */
bool t5_find_tie(const Weights *weights, const ModelConfig *config, bool *ties, Error *error);

/* Of a new matrix. */
double t5_initial_deviation(const ModelConfig *config, const char *name);

#endif
