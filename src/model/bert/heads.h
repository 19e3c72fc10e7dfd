/* The heads of BERT and its relatives. */
#ifndef PACKTRAIN_MODEL_BERT_HEADS_H
#define PACKTRAIN_MODEL_BERT_HEADS_H

#include "model/family.h"

HeadFunction bert_token_logits, bert_sequence_logits, bert_masked_logits, bert_span_logits;

#endif
