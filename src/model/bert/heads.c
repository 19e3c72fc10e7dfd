#include "model/bert/heads.h"

#include "model/bert/encoder.h"

/* Always in f32: the product is tiny, and coarser rounding could change which label wins. */
static Tensor classify(Scope scope, Tensor x, double dropout, Tensor keys, int64_t labels) {
    scope.compute = DTYPE_F32;
    return layer_linear(scope, layer_dropout(scope, tensor_convert(x, DTYPE_F32), dropout, keys),
                        labels);
}

Tensor bert_token_logits(Scope scope, const ModelConfig *config, States states, int64_t labels) {
    return classify(scope_enter(scope, "classifier"), states.values, config->token_dropout,
                    states.keys, labels);
}

Tensor bert_sequence_logits(Scope scope, const ModelConfig *config, States states, int64_t labels) {
    const SequenceHeadNames *names = bert_variant(config)->sequence_head;
    Scope pooler = scope_enter(scope, "%s", names->pooler);
    Tensor x = tensor_convert(states.values, DTYPE_F32);
    x = layer_dropout(pooler, x, names->drops_input ? config->sequence_dropout : 0, states.keys);
    x = activation_named(names->activation)(layer_linear(pooler, x, config->hidden));
    return classify(scope_enter(scope, "%s", names->classifier), x, config->sequence_dropout,
                    states.keys, labels);
}

Tensor bert_masked_logits(Scope scope, const ModelConfig *config, States states, int64_t labels) {
    (void)labels;
    const MaskedHeadNames *names = bert_variant(config)->masked_head;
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
