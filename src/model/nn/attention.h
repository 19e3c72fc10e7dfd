/* Attention within the examples of packed rows. */
#ifndef PACKTRAIN_MODEL_NN_ATTENTION_H
#define PACKTRAIN_MODEL_NN_ATTENTION_H

#include "model/nn/scope.h"

/* Where the tokens of packed rows belong. Each is [rows, length]. */
typedef struct {
    Tensor segments;  /* the same number for all tokens of an example */
    Tensor positions; /* within the example */
    Tensor keys;      /* for dropout */
} RowPlaces;

typedef struct {
    Tensor query, key, value; /* [rows x length, heads x head size] */
    int64_t heads;
    double dropout;
    bool unscaled;             /* the scores are not divided by the root of the head size */
    Tensor bias;               /* NULL, or [heads, queries, keys] to add to the scores */
    const RowPlaces *attended; /* of the keys and values, if they are not the queries' */
} Attention;

/* The score of a masked key: so low that softmax gives it no weight. */
#define HIDDEN_SCORE (-1e30)

/* Each token attends to those of its own segment. */
Tensor layer_attention(Scope scope, Attention attention, RowPlaces rows);

#endif
