#include "model/t5/bias.h"

#include <math.h>

/* The bucket of a distance that is not negative, among `buckets` for its direction. Computed in f32
 * and on the host, as some distances lie exactly on the edge of a bucket. */
static int64_t bucket_of(int64_t distance, int64_t buckets, int64_t max_distance) {
    int64_t exact = buckets / 2;
    if (distance < exact) {
        return distance;
    }
    float share =
        logf((float)distance / (float)exact) / (float)log((double)max_distance / (double)exact);
    int64_t bucket = exact + (int64_t)(share * (float)(buckets - exact));
    return bucket < buckets ? bucket : buckets - 1;
}

static Tensor above(Tensor x, int64_t limit, int64_t worth) {
    return tensor_select(tensor_compare(x, GREATER, tensor_scalar(x, (double)limit)),
                         tensor_scalar(x, (double)worth), tensor_scalar(x, 0));
}

static Tensor buckets_of(Tensor offsets, const T5Config *t5, bool decodes, int64_t length) {
    int64_t one_way = decodes ? t5->buckets : t5->buckets / 2;
    Tensor distances = tensor_maximum(offsets, tensor_negate(offsets));
    Tensor buckets = above(offsets, 0, decodes ? 0 : one_way);
    for (int64_t distance = 1, before = 0; distance < length; distance++) {
        int64_t bucket = bucket_of(distance, one_way, t5->max_distance);
        if (bucket > before) {
            buckets = tensor_add(buckets, above(distances, distance - 1, bucket - before));
        }
        before = bucket;
    }
    return buckets;
}

Tensor t5_bias_at(Scope stack, const ModelConfig *config, bool decodes, Tensor offsets,
                  int64_t length) {
    Tensor table =
        scope_parameter(scope_enter(stack, "block.0.layer.0.SelfAttention.relative_attention_bias"),
                        "weight", PARAMETER_TABLE, DIMS(t5_config(config)->buckets, config->heads));
    Tensor buckets = tensor_reshape(buckets_of(offsets, t5_config(config), decodes, length),
                                    DIMS(tensor_size(offsets, 0), 1));
    /* A product, as picking single elements is very slow on a TPU. */
    Tensor chosen = tensor_compare(buckets, EQUAL,
                                   graph_iota(stack.graph, DTYPE_I32, t5_config(config)->buckets));
    Tensor bias = tensor_einsum("bh,nb->hn", table, tensor_convert(chosen, DTYPE_F32));
    return decodes ? tensor_select(tensor_compare(offsets, GREATER, tensor_scalar(offsets, 0)),
                                   tensor_scalar(bias, HIDDEN_SCORE), bias)
                   : bias;
}

Tensor t5_row_bias(Scope stack, const ModelConfig *config, bool decodes, int64_t length) {
    Tensor offsets = attention_offsets(stack.graph, length);
    return tensor_transpose(t5_bias_at(stack, config, decodes, offsets, length), DIMS(1, 0));
}
