/* What turns a body's output into logits. */
#ifndef PACKTRAIN_MODEL_BERT_HEADS_H
#define PACKTRAIN_MODEL_BERT_HEADS_H

#include "model/bert/encoder.h"

typedef struct {
    const char *class_suffix; /* of Transformers' classes */
    /* [targets, labels], in f32. */
    Tensor (*logits)(Scope scope, const ModelConfig *config, States states, int64_t labels);
    bool needs_decoder;
} Head;

extern const Head TOKEN_HEAD;
extern const Head SEQUENCE_HEAD; /* for a target at each example's first token */
extern const Head MASKED_HEAD;   /* its labels are the vocabulary */
extern const Head DECODER_HEAD;  /* likewise */

#endif
