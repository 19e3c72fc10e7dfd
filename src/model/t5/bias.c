#include "model/t5/bias.h"

#include "model/nn/bucket_bias.h"

Tensor t5_bias_at(Scope stack, const ModelConfig *config, bool decodes, Tensor offsets,
                  int64_t length) {
    const T5Config *t5 = t5_config(config);
    Tensor bias = bucket_bias_at(
        scope_enter(stack, "block.0.layer.0.SelfAttention.relative_attention_bias"),
        (BucketBias){config->heads, t5->buckets, t5->max_distance, decodes}, offsets, length);
    return decodes ? tensor_select(tensor_compare(offsets, GREATER, tensor_scalar(offsets, 0)),
                                   tensor_scalar(bias, HIDDEN_SCORE), bias)
                   : bias;
}
