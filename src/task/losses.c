#include "task/losses.h"

#include "model/nn/layers.h"

Tensor loss_cross_entropy(Tensor logits, Tensor labels, double smoothing) {
    int64_t classes = tensor_size(logits, 1);
    /* A comparison, as picking single elements is very slow on a TPU. */
    Tensor is_label = tensor_compare(tensor_reshape(labels, DIMS(tensor_size(labels, 0), 1)), EQUAL,
                                     graph_iota(tensor_graph(logits), DTYPE_I32, classes));
    double spread = smoothing / (double)classes;
    return loss_soft_cross_entropy(
        logits, tensor_select(is_label, tensor_scalar(logits, 1 - smoothing + spread),
                              tensor_scalar(logits, spread)));
}

Tensor loss_soft_cross_entropy(Tensor logits, Tensor wanted) {
    return tensor_negate(tensor_sum(tensor_multiply(wanted, layer_log_softmax(logits)), DIMS(1)));
}

static Tensor mean_of_classes(Tensor x) {
    return tensor_times(tensor_sum(x, DIMS(1)), 1 / (double)tensor_size(x, 1));
}

/* log(1 + e^x), shifted so that neither power overflows. The shift cancels out. */
static Tensor softplus(Tensor x) {
    Tensor shift = tensor_stop_gradient(tensor_maximum(x, tensor_scalar(x, 0)));
    Tensor one = tensor_exp(tensor_negate(shift));
    return tensor_add(shift, tensor_log(tensor_add(one, tensor_exp(tensor_subtract(x, shift)))));
}

Tensor loss_binary_cross_entropy(Tensor logits, Tensor yes, Tensor no) {
    Tensor missed = tensor_multiply(yes, softplus(tensor_negate(logits)));
    return mean_of_classes(tensor_add(missed, tensor_multiply(no, softplus(logits))));
}

Tensor loss_squared_error(Tensor logits, Tensor wanted) {
    Tensor difference = tensor_subtract(logits, wanted);
    return mean_of_classes(tensor_multiply(difference, difference));
}
