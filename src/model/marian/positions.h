/* Marian's fixed position embeddings: the sines of all frequencies, and then their cosines. */
#ifndef PACKTRAIN_MODEL_MARIAN_POSITIONS_H
#define PACKTRAIN_MODEL_MARIAN_POSITIONS_H

#include "model/family.h"

/* positions [...] -> [..., hidden] in f32. */
Tensor marian_positions(Tensor positions, int64_t hidden);

/* Older files have them as a table, which Transformers would use. Refuses one with other values. */
bool marian_check_positions(const StoredTensor *table, int64_t hidden, Error *error);

#endif
