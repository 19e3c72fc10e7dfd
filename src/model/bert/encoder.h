/* The body that BERT and its relatives share. */
#ifndef PACKTRAIN_MODEL_BERT_ENCODER_H
#define PACKTRAIN_MODEL_BERT_ENCODER_H

#include "model/family.h"

typedef struct {
    Tensor tokens; /* [rows, length], like the types */
    Tensor types;
    RowPlaces rows;
    Tensor targets;        /* the slots whose output is wanted, unless there is a decoder */
    Tensor decoder_tokens; /* [rows, target length]; each row attends to the same row above */
    RowPlaces decoder_rows;
} ModelInputs;

/* Some tokens at some depth of the model. */
typedef struct {
    Tensor values; /* [tokens, hidden] */
    Tensor keys;   /* [tokens, 1], for dropout */
} States;

/* The word embeddings. `scope` is that of the whole model, as below. */
Tensor encoder_word_table(Scope scope, const ModelConfig *config);

/* The last layer's output at the targets. */
States encoder_run(Scope scope, const ModelConfig *config, ModelInputs inputs);

#endif
