/* ModernBERT's body and heads. Every `model` is the scope of the whole model. */
#ifndef PACKTRAIN_MODEL_MODERNBERT_ENCODER_H
#define PACKTRAIN_MODEL_MODERNBERT_ENCODER_H

#include "model/modernbert/config.h"

States modernbert_body(Scope model, const ModelConfig *config, ModelInputs inputs);

/* The first serves tokens, whole texts and spans alike. */
HeadFunction modernbert_label_logits, modernbert_masked_logits;

#endif
