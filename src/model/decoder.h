/* What the families of FORM_DECODER share, beside their layers. */
#ifndef PACKTRAIN_MODEL_DECODER_H
#define PACKTRAIN_MODEL_DECODER_H

#include "model/family.h"

/* Reads the keys that they all have. */
void decoder_read_config(ConfigReader *reader, ModelConfig *config);

size_t decoder_max_length(const ModelConfig *config);

/* `table` is the word embeddings, for a model that ties its head to them. */
Tensor decoder_vocabulary_logits(Scope model, const ModelConfig *config, Tensor x, Tensor table);

HeadFunction decoder_sequence_logits;

const StoredTensor *decoder_find_stored(const ModelConfig *config, const Weights *weights,
                                        const char *name);

/* As in Transformers, a stored head with values of its own stays, even if config.json ties it. */
bool decoder_find_tie(const ModelConfig *config, const Weights *weights, bool *ties, Error *error);

/* Says in a saved config.json whether the head is tied. */
bool decoder_write_tie(const ModelConfig *config, json_t *json);

#endif
