/* T5's relative position bias: a learnt score for each head and bucket of distances. */
#ifndef PACKTRAIN_MODEL_T5_BIAS_H
#define PACKTRAIN_MODEL_T5_BIAS_H

#include "model/t5/config.h"

/* `offsets` [n] are each a key's position minus its query's, among at most `length` tokens. Gives
 * [heads, n], which in the decoder also hides later keys. `stack` is the encoder's or decoder's. */
Tensor t5_bias_at(Scope stack, const ModelConfig *config, bool decodes, Tensor offsets,
                  int64_t length);

#endif
