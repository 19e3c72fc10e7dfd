#include "model/nn/pooling.h"

Tensor pooling_pick(Tensor x, Tensor targets) {
    return targets ? layer_pick(x, targets) : x;
}

States pooling_pick_states(States states, Tensor targets) {
    return (States){pooling_pick(states.values, targets), pooling_pick(states.keys, targets)};
}

/* A product, as adding up by index is very slow on a TPU. No count is zero: even an unused target
 * has a slot, which is in its own segment. */
States pooling_mean(States states, Tensor segments, Tensor targets) {
    Tensor own = tensor_reshape(layer_pick(layer_per_token(segments), targets),
                                DIMS(tensor_size(targets, 0), 1, 1));
    Tensor members = tensor_convert(tensor_compare(own, EQUAL, segments), DTYPE_F32);
    Tensor sums = tensor_einsum("trl,rlh->th", members, tensor_convert(states.values, DTYPE_F32));
    return (States){tensor_divide(sums, layer_column(tensor_sum(members, DIMS(1, 2)))),
                    layer_pick(states.keys, targets)};
}
