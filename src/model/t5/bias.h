/* T5's relative position bias: a learnt score for each head and bucket of distances. */
#ifndef PACKTRAIN_MODEL_T5_BIAS_H
#define PACKTRAIN_MODEL_T5_BIAS_H

#include "model/family.h"

/* Of a distance that is not negative, among `buckets` for its direction. */
int64_t t5_bucket(int64_t distance, int64_t buckets, int64_t max_distance);

/* `offsets` [n] are a key's position minus its query's, in a run of at most `length` tokens.
 * Gives [heads, n]; in the decoder that hides the later keys. `stack` is the scope of either half.
 */
Tensor t5_bias_at(Scope stack, const ModelConfig *config, bool decodes, Tensor offsets,
                  int64_t length);

/* [heads, queries, keys] for a whole row. An example's tokens are neighbours in their row, so this
 * serves every row, however it is packed. */
Tensor t5_row_bias(Scope stack, const ModelConfig *config, bool decodes, int64_t length);

#endif
