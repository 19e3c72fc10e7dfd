/* T5 one token at a time, with the keys and values of sources and earlier tokens kept.
 *
 * A seat holds one example with all its beams. Seats are independent: each is at a position of its
 * own, and gets a new source when it is done. When beams swap places nothing is moved: a beam
 * attends to the entries of all beams of its seat, and a mask leaves those of its ancestors. */
#ifndef PACKTRAIN_MODEL_T5_GENERATION_H
#define PACKTRAIN_MODEL_T5_GENERATION_H

#include "model/t5/stack.h"

typedef struct {
    int64_t seats;
    int64_t beams;
    int64_t source_length;
    int64_t length; /* the most tokens that the decoder is given */
} CacheSize;

/* For each kind of attention, that many arrays of the compute type. */
size_t t5_cache_count(const ModelConfig *config);
Dims t5_cache_dims(const ModelConfig *config, CacheSize size, AttentionKind kind);

/* Each is [rows, length]. A segment is its example's seat plus 1, and 0 for padding. */
typedef struct {
    Tensor tokens, segments, positions;
} SeatedSources;

/* Encodes packed sources into their seats, and so replaces each of `sources`. */
void t5_cache_sources(Scope model, const ModelConfig *config, CacheSize size, SeatedSources inputs,
                      Tensor *sources);

typedef struct {
    Tensor tokens;         /* [seats x beams] */
    Tensor positions;      /* [seats], of those tokens */
    Tensor source_lengths; /* [seats] */
    /* [seats, beams, length]: which beam was given this one's token at each position so far. */
    Tensor ancestors;
} NextTokens;

/* The logits of what follows, [seats x beams, vocabulary]. Replaces each of `past`. */
Tensor t5_cache_advance(Scope model, const ModelConfig *config, CacheSize size, NextTokens next,
                        const Tensor *sources, Tensor *past);

#endif
