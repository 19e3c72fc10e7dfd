#include "model/heads.h"

static Tensor token_logits(Scope scope, const EncoderConfig *config, States states,
                           int64_t labels) {
    scope = scope_enter(scope, "classifier");
    scope.compute = DTYPE_F32; /* a tiny product, whose rounding would decide close calls */
    Tensor x = tensor_convert(states.values, DTYPE_F32);
    return layer_linear(scope, layer_dropout(scope, x, config->head_dropout, states.keys), labels);
}

const Head TOKEN_HEAD = {"ForTokenClassification", token_logits};
