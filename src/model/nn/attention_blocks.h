/* Attention for long rows, a block of queries against a block of keys at a time.
 *
 * No array has a score for every pair of tokens: the gradients compute each block's scores again.
 * Pairs of blocks that segments, a window or causality hide entirely are not visited. */
#ifndef PACKTRAIN_MODEL_NN_ATTENTION_BLOCKS_H
#define PACKTRAIN_MODEL_NN_ATTENTION_BLOCKS_H

#include "model/nn/attention.h"

/* `attention` is as attention_scores.h describes. A block has at most `block` tokens. */
Tensor attend_in_blocks(Scope scope, Attention attention, RowPlaces rows, int64_t block);

#endif
