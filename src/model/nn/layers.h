/* The building blocks of models. Activations are [tokens, features]. */
#ifndef PACKTRAIN_MODEL_NN_LAYERS_H
#define PACKTRAIN_MODEL_NN_LAYERS_H

#include "model/nn/scope.h"

/* The vectors of some tokens, between two layers or after the last. */
typedef struct {
    Tensor values; /* [tokens, hidden] */
    Tensor keys;   /* [tokens, 1], for dropout */
} States;

/* Marks x as a layer's input. If the scope recomputes, only these are kept for the gradients. */
Tensor layer_boundary(Scope scope, Tensor x);

/* These give f32, for the sum or activation that follows. */
Tensor layer_linear(Scope scope, Tensor x, int64_t outputs);
Tensor layer_product(Scope scope, Tensor x, int64_t outputs); /* without a bias */
Tensor layer_affine(Scope scope, Tensor x, Tensor weight,
                    Tensor bias); /* [out, in]; NULL or [out] */
Tensor layer_norm(Scope scope, Tensor x, double epsilon);
Tensor layer_rms_norm(Scope scope, Tensor x, double epsilon);

Tensor layer_column(Tensor x); /* all its elements as [n, 1] */

/* Along the last axis. */
Tensor layer_softmax(Tensor x);
Tensor layer_log_softmax(Tensor x);
Tensor layer_argmax(Tensor x); /* drops the axis; the first of equal maxima, as an f32 */

typedef Tensor (*Activation)(Tensor x);

/* By its name in config.json, or NULL. */
Activation activation_named(const char *name);
const char *activation_name(Activation function); /* the first of its names */

/* Dropout whose mask is a hash of the scope's path, a token's key and a feature number, and so
 * does not depend on where a token lies in the batch. Both are u32 and broadcast against x. */
Tensor layer_dropout_at(Scope scope, Tensor x, double rate, Tensor keys, Tensor features);

/* For x [tokens, features] and keys [tokens, 1]. */
Tensor layer_dropout(Scope scope, Tensor x, double rate, Tensor keys);

#endif
