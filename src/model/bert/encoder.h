/* The body that BERT and its relatives share. `model` is the scope of the whole model. */
#ifndef PACKTRAIN_MODEL_BERT_ENCODER_H
#define PACKTRAIN_MODEL_BERT_ENCODER_H

#include "model/bert/config.h"

Tensor bert_word_table(Scope model, const ModelConfig *config);

/* Gives a layer's attention its relative terms. Zeroed, there are none. */
typedef struct {
    void (*add)(const void *context, Scope layer, Attention *attention);
    const void *context;
} RelativePositions;

/* The two halves of the body. The first gives every slot a vector of embedding_size, in the compute
 * type. The second takes vectors of the hidden size, and gives those of the targets. */
States bert_embed(Scope model, const ModelConfig *config, ModelInputs inputs);
States bert_run_layers(Scope model, const ModelConfig *config, ModelInputs inputs, States states,
                       RelativePositions relative);

States bert_body(Scope model, const ModelConfig *config, ModelInputs inputs);
Cost bert_cost(const ModelConfig *config, MicroStep step);

#endif
