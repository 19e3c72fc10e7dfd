/* The keys and values that generation keeps from one token to the next.
 *
 * A cache slot holds one example with all its beams. Each slot is at a position of its own, and
 * takes a new source when its text is done. Reordering beams copies nothing: a beam attends to the
 * entries of all beams in its slot, and a mask hides those that are not its ancestors'. */
#ifndef PACKTRAIN_MODEL_NN_KV_CACHE_H
#define PACKTRAIN_MODEL_NN_KV_CACHE_H

#include "model/nn/scope.h"

/* Whose keys and values are attended to: the tokens of the text, or those of its source. */
typedef enum { ATTEND_SELF, ATTEND_SOURCE, ATTEND_KINDS } AttentionKind;

typedef struct {
    int64_t slots;
    int64_t beams;
    int64_t source_length;
    int64_t length; /* the most tokens that the decoder is given */
} CacheSize;

/* Packed sources, each [rows, length]. A segment is its cache slot plus 1, and 0 for padding. */
typedef struct {
    Tensor tokens, segments, positions;
} NewSources;

typedef struct {
    Tensor tokens;         /* [slots x beams] */
    Tensor positions;      /* [slots], of those tokens */
    Tensor source_lengths; /* [slots] */
    /* [slots, beams, length]: for each position so far, the beam that holds this beam's entry. */
    Tensor ancestors;
} NextTokens;

/* The cache slot of each of some tokens, and its entry there. Both have the same shape. */
typedef struct {
    Tensor slots, entries;
} CachePlaces;

/* [slots, heads, entries, head size]: the order in which attention reads an array. */
Dims kv_cache_dims(CacheSize size, AttentionKind kind, int64_t heads, int64_t head_size);

CachePlaces kv_cache_source_places(CacheSize size, NewSources sources);
CachePlaces kv_cache_next_places(CacheSize size, NextTokens next);

/* The array with `values` [..., heads, head size] written to their places. */
Tensor kv_cache_store(Tensor array, CachePlaces places, Tensor values);

/* Biases for kv_cache_attend. The first hides what lies past the end of each source. The second
 * takes a bias [slots, heads or 1, 1, 1, length] that hides later positions, and also hides the
 * entries that are not a beam's ancestors'. */
Tensor kv_cache_source_bias(CacheSize size, NextTokens next);
Tensor kv_cache_past_bias(CacheSize size, NextTokens next, Tensor by_position);

/* Keys and values as kv_cache_dims has them, and the bias of their scores. */
typedef struct {
    Tensor keys, values, bias;
} CachePart;

/* Attends to the entries of all parts together, which are one or two. `query` is scaled, and like
 * the result is [..., heads, head size], beam by beam. `cap` and fewer heads in the
 * cache mean what they do in Attention. */
Tensor kv_cache_attend(Scope scope, Tensor query, double cap, const CachePart *parts, size_t count);

#endif
