/* T5's encoder, decoder and head. Every `model` is the scope of the whole model. */
#ifndef PACKTRAIN_MODEL_T5_STACK_H
#define PACKTRAIN_MODEL_T5_STACK_H

#include "model/t5/config.h"

/* The decoder's output at all its slots. */
States t5_body(Scope model, const ModelConfig *config, ModelInputs inputs);

Tensor t5_logits(Scope model, const ModelConfig *config, States states, int64_t labels);

/* The rest is also used for generation. */

/* tokens [rows, length] -> [rows, length, hidden]. */
Tensor t5_encode(Scope model, const ModelConfig *config, Tensor tokens, RowPlaces rows);

/* Attention within packed rows, or to the cache. For the normalised states `x` it gives
 * [..., heads, head size]. */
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
