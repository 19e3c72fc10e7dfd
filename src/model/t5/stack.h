/* T5's encoder, decoder and head. */
#ifndef PACKTRAIN_MODEL_T5_STACK_H
#define PACKTRAIN_MODEL_T5_STACK_H

#include "model/encoder_decoder.h"
#include "model/t5/config.h"

extern const Stacks T5_STACKS;

Tensor t5_logits(Scope model, const ModelConfig *config, States states, int64_t labels);

#endif
