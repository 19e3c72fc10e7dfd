#include "model/nn/pooling.h"

Tensor pooling_pick(Tensor x, Tensor targets) {
    return targets ? layer_pick(x, targets) : x;
}

States pooling_pick_states(States states, Tensor targets) {
    return (States){pooling_pick(states.values, targets), pooling_pick(states.keys, targets)};
}

/* [targets, rows, length] in f32: 1 at the tokens of each target's example. */
static Tensor members_of(Tensor segments, Tensor targets) {
    Tensor own = tensor_reshape(layer_pick(layer_per_token(segments), targets),
                                DIMS(tensor_size(targets, 0), 1, 1));
    return tensor_convert(tensor_compare(own, EQUAL, segments), DTYPE_F32);
}

static Tensor slots_of(Tensor segments, DType dtype) {
    Dims dims = tensor_shape(segments).dims;
    return tensor_reshape(graph_iota(tensor_graph(segments), dtype, (int64_t)dims_product(dims)),
                          dims);
}

Tensor pooling_last_slots(Tensor tokens, Tensor segments, Tensor targets, int64_t pad_token) {
    Tensor slots = slots_of(segments, DTYPE_F32);
    slots = tensor_select(tensor_compare(tokens, EQUAL, tensor_scalar(tokens, (double)pad_token)),
                          tensor_scalar(slots, 0), slots);
    Tensor last = tensor_max(tensor_multiply(members_of(segments, targets), slots), DIMS(1, 2));
    return tensor_convert(tensor_maximum(last, tensor_convert(targets, DTYPE_F32)), DTYPE_I32);
}

/* A product, as adding up by index is very slow on a TPU. No count is zero: even an unused target
 * has a slot, which is in its own segment. */
States pooling_mean(States states, Tensor segments, Tensor targets, bool from_target) {
    Tensor members = members_of(segments, targets);
    if (from_target) {
        Tensor own = tensor_reshape(targets, DIMS(tensor_size(targets, 0), 1, 1));
        members = tensor_select(tensor_compare(slots_of(segments, DTYPE_I32), AT_LEAST, own),
                                members, tensor_scalar(members, 0));
    }
    Tensor sums = tensor_einsum("trl,rlh->th", members, tensor_convert(states.values, DTYPE_F32));
    return (States){tensor_divide(sums, layer_column(tensor_sum(members, DIMS(1, 2)))),
                    layer_pick(states.keys, targets)};
}
