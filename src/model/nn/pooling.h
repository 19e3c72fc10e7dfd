/* From the vectors of all tokens in packed rows to one for each target. */
#ifndef PACKTRAIN_MODEL_NN_POOLING_H
#define PACKTRAIN_MODEL_NN_POOLING_H

#include "model/nn/layers.h"

/* layer_pick, unless `targets` is NULL. */
Tensor pooling_pick(Tensor x, Tensor targets);
States pooling_pick_states(States states, Tensor targets);

/* For each target, the slot of its example's last token that is not `pad_token`, if that lies
 * later. */
Tensor pooling_last_slots(Tensor tokens, Tensor segments, Tensor targets, int64_t pad_token);

/* For each target, the mean over its example in f32, with the target's own dropout key. With
 * `from_target`, the tokens before it are left out. */
States pooling_mean(States states, Tensor segments, Tensor targets, bool from_target);

#endif
