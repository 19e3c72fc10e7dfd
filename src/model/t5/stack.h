/* T5 and T5 v1.1. Every `model` is the scope of the whole model. */
#ifndef PACKTRAIN_MODEL_T5_STACK_H
#define PACKTRAIN_MODEL_T5_STACK_H

#include "model/bert/encoder.h"

/* The decoder's output at all its slots. */
States t5_run(Scope model, const ModelConfig *config, ModelInputs inputs);

Tensor t5_logits(Scope model, const ModelConfig *config, States states, int64_t labels);

/* The rest is shared with the decoder that keeps its keys and values. */

/* tokens [rows, length] -> [rows x length, hidden]. */
Tensor t5_encode(Scope model, const ModelConfig *config, Tensor tokens, RowPlaces rows);

/* Where a sublayer's keys and values come from: its own input, or the encoder's output. */
typedef enum { ATTEND_SELF, ATTEND_SOURCE, ATTEND_KINDS } AttentionKind;

/* Gives [tokens, heads x head size] for the normalised states `x`. */
typedef struct {
    Tensor (*attend)(void *context, Scope module, AttentionKind kind, int layer, Tensor x);
    void *context;
} Attender;

/* `tokens` [n] and `keys` [n, 1] through the decoder. */
States t5_decode(Scope model, const ModelConfig *config, Tensor tokens, Tensor keys,
                 Attender attender);

/* The scope of an attention module of the decoder, and one of its "q", "k" and "v". */
Scope t5_decoder_module(Scope model, AttentionKind kind, int layer);
Tensor t5_project(Scope module, const ModelConfig *config, const char *name, Tensor x);

#endif
