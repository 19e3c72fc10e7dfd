/* What a relative of BERT needs to define its Family. */
#ifndef PACKTRAIN_MODEL_BERT_BERT_H
#define PACKTRAIN_MODEL_BERT_BERT_H

#include "model/bert/config.h"
#include "model/bert/encoder.h"
#include "model/bert/heads.h"
#include "model/bert/weights.h"

/* The members that all relatives share. */
#define BERT_HEADS_AND_WEIGHTS                                                                     \
    .embeddings_module = "embeddings", .form = FORM_ENCODER,                                       \
    .heads = {[HEAD_TOKEN] = bert_token_logits,                                                    \
              [HEAD_SEQUENCE] = bert_sequence_logits,                                              \
              [HEAD_MASKED] = bert_masked_logits,                                                  \
              [HEAD_SPAN] = bert_span_logits,                                                      \
              [HEAD_EMBEDDING] = family_vectors},                                                  \
    .find_stored = bert_find_stored, .layer_lists = bert_layer_lists,                              \
    .initialise = bert_initialise

/* And those of a relative that has no settings but BertConfig. It adds its names, its variant,
 * read_config, write_defaults and body. */
#define BERT_SHARED_MEMBERS                                                                        \
    .own_config_size = sizeof(BertConfig), .hash_config = bert_hash_config,                        \
    .max_length = bert_max_length, .cost = bert_cost, BERT_HEADS_AND_WEIGHTS

#endif
