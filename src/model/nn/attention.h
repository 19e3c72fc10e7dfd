/* Attention within the examples of packed rows. */
#ifndef PACKTRAIN_MODEL_NN_ATTENTION_H
#define PACKTRAIN_MODEL_NN_ATTENTION_H

#include "model/nn/scope.h"

/* Where the tokens of packed rows belong. Each is [rows, length]. */
typedef struct {
    Tensor segments;  /* the same number for all tokens of an example; 0 for padding */
    Tensor positions; /* within the example */
    Tensor keys;      /* for dropout */
} RowPlaces;

/* Terms of a score that depend on how far apart its two tokens are. Each is NULL, or has an entry
 * for each of attention_offsets. */
typedef struct {
    /* [offsets, heads] in f32, by the key's place minus the query's. Added after scaling. */
    Tensor bias;
    /* [offsets, heads, head size], by the same offset. Each query is also multiplied with these. */
    Tensor keys;
    /* The same for each key, by the query's place minus the key's. */
    Tensor queries;
} RelativeTerms;

typedef struct {
    /* [rows, length, heads, head size]. The key and value may have fewer heads, each of which
     * serves a run of the query's. */
    Tensor query, key, value;
    double dropout;
    double scale;              /* of the products; 0 for one over the root of the head size */
    double cap;                /* of the scaled products, as in layer_soft_cap */
    const RowPlaces *attended; /* of the keys and values, if they are not the queries' */
    int64_t block;             /* 0 leaves it to the CPU's kernel, or attention_block */
    /* The rest is only for attention of a row to itself. */
    bool causal;    /* a query sees no later key */
    int64_t window; /* a query sees keys at most this far away; 0 for any */
    RelativeTerms relative;
} Attention;

double attention_scale(Attention attention); /* with 0 resolved */

/* 1 - length, ... length as i32. An example's tokens are neighbours in their row, so one list of
 * offsets serves every row, however it is packed. */
Tensor attention_offsets(Graph *graph, int64_t length);

typedef struct {
    int64_t at_once; /* the longest row whose scores are all computed together */
    int64_t block;   /* the tokens in each block of a longer one */
} AttentionLimits;

AttentionLimits attention_limits(bool is_for_cpu);

/* The size of the blocks in which rows of these lengths attend, or 0 if they do so at once. */
int64_t attention_block(bool is_for_cpu, int64_t queries, int64_t keys);

/* The score of a masked key: so low that softmax gives it no weight. */
#define HIDDEN_SCORE (-1e30)

/* Each token attends to those of its own segment. The result has the query's shape and the compute
 * type. At padding it is finite, but means nothing. */
Tensor layer_attention(Scope scope, Attention attention, RowPlaces rows);

#endif
