/* Marian's encoder, decoder and head. */
#ifndef PACKTRAIN_MODEL_MARIAN_STACK_H
#define PACKTRAIN_MODEL_MARIAN_STACK_H

#include "model/encoder_decoder.h"

extern const Stacks MARIAN_STACKS;

Tensor marian_logits(Scope model, const ModelConfig *config, States states, int64_t labels);

#endif
