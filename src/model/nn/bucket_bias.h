/* The relative position bias of T5 and MPNet: a learnt score for each head and bucket of distances.
 * Short distances have a bucket each, and longer ones share buckets that grow. */
#ifndef PACKTRAIN_MODEL_NN_BUCKET_BIAS_H
#define PACKTRAIN_MODEL_NN_BUCKET_BIAS_H

#include "model/nn/scope.h"

typedef struct {
    int64_t heads, buckets, max_distance;
    bool looks_back; /* all buckets are for earlier keys; otherwise half are for later ones */
} BucketBias;

/* `offsets` [n] are each a key's position minus its query's, among at most `length` tokens. Gives
 * [heads, n]. `module` has the table. */
Tensor bucket_bias_at(Scope module, BucketBias bias, Tensor offsets, int64_t length);

#endif
