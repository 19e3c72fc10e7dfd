/* The building blocks of models. Activations are [rows, length, features], or [tokens, features]
 * once some tokens are picked. Rows and heads keep axes of their own, because a TPU copies an array
 * to split an axis. */
#ifndef PACKTRAIN_MODEL_NN_LAYERS_H
#define PACKTRAIN_MODEL_NN_LAYERS_H

#include "model/nn/scope.h"

/* The vectors of some tokens, between two layers or after the last. */
typedef struct {
    Tensor values; /* [..., hidden] */
    Tensor keys;   /* [..., 1], for dropout */
} States;

/* table [n, features], ids [...] -> [..., features] */
Tensor layer_look_up(Tensor table, Tensor ids);

/* The same, but as in PyTorch the pad row gets no gradient from look-ups, which happen where a text
 * spells out the pad token. `pad_row` may be -1. */
Tensor layer_embed(Tensor table, Tensor ids, int64_t pad_row);

/* x [rows, length, ...], slots [n] -> [n, ...]. Slots are counted through all rows. */
Tensor layer_pick(Tensor x, Tensor slots);

/* Marks x as a layer's input. If the scope recomputes, only these are kept for the gradients. */
Tensor layer_boundary(Scope scope, Tensor x);

/* These give f32, for the sum or activation that follows. */
Tensor layer_linear(Scope scope, Tensor x, int64_t outputs);
Tensor layer_product(Scope scope, Tensor x, int64_t outputs); /* without a bias */
Tensor layer_affine(Scope scope, Tensor x, Tensor weight,
                    Tensor bias); /* [out, in]; NULL or [out] */
/* [..., in] -> [..., heads, head size], and back. Both weights are stored as matrices. `heads` may
 * have one more axis in front, for a weight that holds several projections. */
Tensor layer_to_heads(Scope scope, Tensor x, Dims heads, bool has_bias);
Tensor layer_from_heads(Scope scope, Tensor x, int64_t outputs, bool has_bias);
Tensor layer_projection(Tensor x, int index); /* one of [rows, length, several, heads, head size] */

Tensor layer_norm(Scope scope, Tensor x, double epsilon);
Tensor layer_norm_without_bias(Scope scope, Tensor x, double epsilon);
Tensor layer_rms_norm(Scope scope, Tensor x, double epsilon);
/* Scales by one plus its weight, which starts at zero. */
Tensor layer_rms_norm_around_one(Scope scope, Tensor x, double epsilon);

/* cap tanh(x / cap), or x if the cap is 0. */
Tensor layer_soft_cap(Tensor x, double cap);

/* Dropout, then the logits of as many labels as the bias has values. */
Tensor layer_classify(Scope scope, States states, double dropout, Dims bias);

Tensor layer_column(Tensor x);    /* all its elements as [n, 1] */
Tensor layer_per_token(Tensor x); /* [...] -> [..., 1], which broadcasts against activations */

/* Along the last axis. */
Tensor layer_log_softmax(Tensor x);
Tensor layer_argmax(Tensor x); /* drops the axis; the first of equal maxima, as an f32 */

typedef Tensor (*Activation)(Tensor x);

/* By its name in config.json, or NULL. */
Activation activation_named(const char *name);
const char *activation_name(Activation function); /* the first of its names */

/* A hash of keys and counters, which are u32 and broadcast against each other. Use its high bits.
 */
Tensor layer_random_bits(Tensor keys, Tensor counters);

/* What dropout keeps: a hash of the scope's path, a token's key and a feature number, which does
 * not depend on where a token lies in the batch. Both are u32, and broadcast against each other. */
Tensor layer_dropout_mask(Scope scope, double rate, Tensor keys, Tensor features);

/* For the CPU kernel that has the same hash: the path's part in it, and the least hash that is
 * kept. */
uint32_t layer_dropout_site(Scope scope);
uint32_t layer_dropout_threshold(double rate);

/* For x [..., features] and keys [..., 1]. */
Tensor layer_dropout(Scope scope, Tensor x, double rate, Tensor keys);

#endif
