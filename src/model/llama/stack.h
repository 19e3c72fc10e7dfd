/* The body and heads of Llama and its relatives. Every `model` is the scope of the whole model. */
#ifndef PACKTRAIN_MODEL_LLAMA_STACK_H
#define PACKTRAIN_MODEL_LLAMA_STACK_H

#include "model/llama/config.h"

States llama_body(Scope model, const ModelConfig *config, ModelInputs inputs);

HeadFunction llama_token_logits, llama_next_token_logits;

#endif
