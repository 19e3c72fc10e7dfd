#include "model/nn/bucket_bias.h"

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

static Tensor buckets_of(Tensor offsets, BucketBias bias, int64_t length) {
    int64_t one_way = bias.looks_back ? bias.buckets : bias.buckets / 2;
    Tensor distances = tensor_maximum(offsets, tensor_negate(offsets));
    Tensor buckets = above(offsets, 0, bias.looks_back ? 0 : one_way);
    for (int64_t distance = 1, before = 0; distance < length; distance++) {
        int64_t bucket = bucket_of(distance, one_way, bias.max_distance);
        if (bucket > before) {
            buckets = tensor_add(buckets, above(distances, distance - 1, bucket - before));
        }
        before = bucket;
    }
    return buckets;
}

Tensor bucket_bias_at(Scope module, BucketBias bias, Tensor offsets, int64_t length) {
    Tensor table =
        scope_parameter(module, "weight", PARAMETER_TABLE, DIMS(bias.buckets, bias.heads));
    Tensor buckets =
        tensor_reshape(buckets_of(offsets, bias, length), DIMS(tensor_size(offsets, 0), 1));
    /* A product, as picking single elements is very slow on a TPU. */
    Tensor chosen =
        tensor_compare(buckets, EQUAL, graph_iota(module.graph, DTYPE_I32, bias.buckets));
    return tensor_einsum("bh,nb->hn", table, tensor_convert(chosen, DTYPE_F32));
}
