/* From the vectors of all tokens in packed rows to one for each target. */
#ifndef PACKTRAIN_MODEL_NN_POOLING_H
#define PACKTRAIN_MODEL_NN_POOLING_H

#include "model/nn/layers.h"

/* layer_pick, unless `targets` is NULL. */
Tensor pooling_pick(Tensor x, Tensor targets);
States pooling_pick_states(States states, Tensor targets);

/* For each target, the mean over its example in f32, with the target's own dropout key. */
States pooling_mean(States states, Tensor segments, Tensor targets);

#endif
