#include "model/bert/heads.h"

#include "model/bert/encoder.h"

Tensor bert_token_logits(Scope scope, const ModelConfig *config, States states, int64_t labels) {
    return layer_classify(scope_enter(scope, "classifier"), states, config->token_dropout,
                          DIMS(labels));
}

Tensor bert_sequence_logits(Scope scope, const ModelConfig *config, States states, int64_t labels) {
    const SequenceHeadNames *names = bert_variant(config)->sequence_head;
    const BertConfig *own = bert_config(config);
    Scope pooler = scope_enter(scope, "%s", names->pooler);
    Tensor x = layer_dropout(pooler, tensor_convert(states.values, DTYPE_F32), own->pooler_dropout,
                             states.keys);
    states.values = own->pooler_activation(layer_linear(pooler, x, config->hidden));
    /* Transformers' class would take the first token whatever config.json says. A bias in the shape
     * of a column makes it refuse the saved model, while the body and the tokenizer still load. */
    Dims bias = config->pools_mean ? DIMS(labels, 1) : DIMS(labels);
    return layer_classify(scope_enter(scope, "%s", names->classifier), states,
                          config->sequence_dropout, bias);
}

Tensor bert_masked_logits(Scope scope, const ModelConfig *config, States states, int64_t labels) {
    (void)labels;
    const MaskedHeadNames *names = bert_config(config)->masked_head;
    Activation activation =
        names->activation ? activation_named(names->activation) : config->activation;
    Tensor x = activation(layer_linear(scope_enter(scope, "%s", names->transform), states.values,
                                       config->embedding_size));
    x = layer_norm(scope_enter(scope, "%s", names->norm), x, config->norm_epsilon);
    /* Transformers expects this bias in the file even when the decoder has its own. */
    Tensor bias = scope_parameter(scope_enter(scope, "%s", names->tied_bias), "bias",
                                  PARAMETER_BIAS, DIMS(config->vocabulary));
    if (config->ties_decoder) {
        return layer_affine(scope, x, bert_word_table(scope, config), bias);
    }
    return layer_linear(scope_enter(scope, "%s", names->decoder), x, config->vocabulary);
}

Tensor bert_span_logits(Scope scope, const ModelConfig *config, States states, int64_t labels) {
    return layer_classify(scope_enter(scope, "qa_outputs"), states, config->span_dropout,
                          DIMS(labels));
}
