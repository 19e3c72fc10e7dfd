/* The building blocks of models. Activations are [tokens, features]. */
#ifndef PACKTRAIN_MODEL_NN_LAYERS_H
#define PACKTRAIN_MODEL_NN_LAYERS_H

#include "graph/graph.h"
#include "model/parameters.h"

/* One run through a model's formulas, at some place in its tree of modules.
 * Layers name their parameters where they use them. A first pass, without `weights`, collects the
 * names, so there is no separate list to keep in step with the formulas. */
typedef struct {
    Graph *graph;
    DType compute; /* of activations and products; norms and softmax are always f32 */
    bool training; /* with dropout */
    bool recomputes;
    /* XLA's CPU products copy their right operand value by value. With few tokens, that takes
     * longer than multiplying, so the weights then go on the left. */
    bool weights_lead;
    const Parameters *parameters;
    const Tensor *weights; /* f32, one for each parameter */
    Parameters *collected; /* instead of those two, in the first pass */
    bool in_head;
    char path[160]; /* such as "bert.encoder.layer.0." */
} Scope;

/* The scope of a module within this one. */
Scope scope_enter(Scope scope, const char *format, ...) PRINTF_LIKE(2);

Tensor scope_parameter(Scope scope, const char *name, ParameterKind kind, Dims dims);

/* x, on its way into or out of a layer. If the scope recomputes, nothing else is kept of one. */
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

/* Which tokens see which, in packed rows. Each is [rows, length]. */
typedef struct {
    Tensor segments;
    Tensor positions;
    Tensor keys;
} RowPlaces;

typedef struct {
    Tensor query, key, value; /* [rows x length, heads x head size] */
    int64_t heads;
    double dropout;
    bool unscaled;             /* the scores are not divided by the root of the head size */
    Tensor bias;               /* NULL, or [heads, queries, keys] to add to the scores */
    const RowPlaces *attended; /* of the keys and values, if they are not the queries' */
} Attention;

/* A score that gets no attention beside any real one. */
#define HIDDEN_SCORE (-1e30)

/* Each token attends to those of its own segment. */
Tensor layer_attention(Scope scope, Attention attention, RowPlaces rows);

#endif
