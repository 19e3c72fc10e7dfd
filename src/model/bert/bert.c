/* BERT, DistilBERT, RoBERTa, XLM-R and CamemBERT. */
#include "model/bert/bert.h"

#define MEMBERS                                                                                    \
    .read_config = bert_read_config, .write_defaults = bert_write_defaults, .body = bert_body,     \
    BERT_SHARED_MEMBERS

const MaskedHeadNames BERT_MASKED = {"cls.predictions.transform.dense",
                                     "cls.predictions.transform.LayerNorm",
                                     "cls.predictions.decoder", "cls.predictions", NULL};
static const SequenceHeadNames BERT_SEQUENCE = {"bert.pooler.dense", "tanh", "classifier", false,
                                                -1};
static const BertVariant BERT = {
    .root = "bert",
    .defaults = {30522, 768, 12, 12, 3072},
    .drops_attention_output = true,
    .keys = &BERT_KEYS,
    .modules = &BERT_MODULES,
    .masked_head = &BERT_MASKED,
    .sequence_head = &BERT_SEQUENCE,
};
const Family BERT_FAMILY = {.model_type = "bert",
                            .class_prefix = "Bert",
                            .name = "BERT",
                            .example = "bert-base-cased",
                            .variant = &BERT,
                            MEMBERS};

static const ConfigKeys DISTILBERT_KEYS = {"dim",
                                           "n_layers",
                                           "n_heads",
                                           "hidden_dim",
                                           NULL,
                                           "activation",
                                           NULL,
                                           "dropout",
                                           "attention_dropout",
                                           NULL,
                                           "seq_classif_dropout",
                                           "qa_dropout"};
static const ModuleNames DISTILBERT_MODULES = {
    "transformer.layer", "attention.q_lin",   "attention.k_lin",
    "attention.v_lin",   "attention.out_lin", "sa_layer_norm",
    "ffn.lin1",          "ffn.lin2",          "output_layer_norm"};
static const MaskedHeadNames DISTILBERT_MASKED = {"vocab_transform", "vocab_layer_norm",
                                                  "vocab_projector", "vocab_projector", NULL};
static const SequenceHeadNames DISTILBERT_SEQUENCE = {"pre_classifier", "relu", "classifier", false,
                                                      0.2};
static const BertVariant DISTILBERT = {
    .root = "distilbert",
    .defaults = {30522, 768, 6, 12, 3072},
    .keys = &DISTILBERT_KEYS,
    .modules = &DISTILBERT_MODULES,
    .masked_head = &DISTILBERT_MASKED,
    .sequence_head = &DISTILBERT_SEQUENCE,
};
const Family DISTILBERT_FAMILY = {.model_type = "distilbert",
                                  .class_prefix = "DistilBert",
                                  .name = "DistilBERT",
                                  .example = "distilbert-base-uncased",
                                  .variant = &DISTILBERT,
                                  MEMBERS};

const MaskedHeadNames ROBERTA_MASKED = {"lm_head.dense", "lm_head.layer_norm", "lm_head.decoder",
                                        "lm_head", "gelu"};
const SequenceHeadNames ROBERTA_SEQUENCE = {"classifier.dense", "tanh", "classifier.out_proj", true,
                                            -1};
static const BertVariant ROBERTA = {
    .root = "roberta",
    .defaults = {50265, 768, 12, 12, 3072},
    .drops_attention_output = true,
    .counts_from_pad = true,
    .keys = &BERT_KEYS,
    .modules = &BERT_MODULES,
    .masked_head = &ROBERTA_MASKED,
    .sequence_head = &ROBERTA_SEQUENCE,
};
const Family ROBERTA_FAMILY = {.model_type = "roberta",
                               .class_prefix = "Roberta",
                               .name = "RoBERTa",
                               .example = "roberta-base",
                               .variant = &ROBERTA,
                               MEMBERS};

static const BertVariant XLM_ROBERTA = {
    .root = "roberta",
    .defaults = {30522, 768, 12, 12, 3072},
    .drops_attention_output = true,
    .counts_from_pad = true,
    .keys = &BERT_KEYS,
    .modules = &BERT_MODULES,
    .masked_head = &ROBERTA_MASKED,
    .sequence_head = &ROBERTA_SEQUENCE,
};
const Family XLM_ROBERTA_FAMILY = {.model_type = "xlm-roberta",
                                   .class_prefix = "XLMRoberta",
                                   .name = "XLM-R",
                                   .example = "xlm-roberta-base",
                                   .variant = &XLM_ROBERTA,
                                   MEMBERS};
const Family CAMEMBERT_FAMILY = {.model_type = "camembert",
                                 .class_prefix = "Camembert",
                                 .name = "CamemBERT",
                                 .example = "almanach/camembert-base",
                                 .variant = &XLM_ROBERTA,
                                 MEMBERS};
