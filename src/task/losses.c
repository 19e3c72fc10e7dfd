#include "task/losses.h"

#include "model/layers.h"

Tensor loss_cross_entropy(Tensor logits, Tensor labels, double smoothing) {
    int64_t classes = tensor_size(logits, 1);
    /* A comparison, as picking single elements is very slow on a TPU. */
    Tensor is_label = tensor_compare(tensor_reshape(labels, DIMS(tensor_size(labels, 0), 1)), EQUAL,
                                     graph_iota(tensor_graph(logits), DTYPE_I32, classes));
    double spread = smoothing / (double)classes;
    Tensor wanted = tensor_select(is_label, tensor_scalar(logits, 1 - smoothing + spread),
                                  tensor_scalar(logits, spread));
    Tensor losses =
        tensor_negate(tensor_sum(tensor_multiply(wanted, layer_log_softmax(logits)), DIMS(1)));
    return tensor_select(tensor_compare(labels, LESS, tensor_scalar(labels, 0)),
                         tensor_scalar(losses, 0), losses);
}
