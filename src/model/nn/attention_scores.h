/* The formulas of attention between some queries and keys: whole rows, or a block of each. */
#ifndef PACKTRAIN_MODEL_NN_ATTENTION_SCORES_H
#define PACKTRAIN_MODEL_NN_ATTENTION_SCORES_H

#include "model/nn/attention.h"

/* Throughout, `attention` has its `attended`, and operands that are scaled and of the compute type.
 * Scores and weights are [rows, heads, queries, keys] in f32. */

/* `lead` is the first key's slot minus the first query's, an i32 scalar. The middle of the relative
 * terms is at that offset. */
Tensor attention_scores(Attention attention, RowPlaces rows, Tensor lead);

/* The values summed by `weights` after dropout: [rows, queries, heads, head size] in f32. */
Tensor attention_mix(Scope scope, Attention attention, RowPlaces rows, Tensor weights);

/* The same for weights that are `powers` times each query's `share`, [rows, heads, queries]. */
Tensor attention_mix_shares(Scope scope, Attention attention, RowPlaces rows, Tensor powers,
                            Tensor share);

/* Lay a number for each query, [rows, heads, queries], along the scores or along the mixed values.
 */
Tensor along_scores(Tensor x);
Tensor along_values(Tensor x);

#endif
