#include "optim/squares.h"

/* XLA's CPU backend stores all that it sums, so these sums are written as products. Those are slow
 * there for a large matrix. Adding slices of it first is a single pass, and leaves little to store.
 */
enum { MOST_SLICES = 16, LEAST_SLICED = 256 };

static bool is_sliced(Tensor matrix, int axis) {
    int64_t size = tensor_size(matrix, axis);
    return graph_is_for_cpu(tensor_graph(matrix)) && size > LEAST_SLICED && size % 2 == 0;
}

static Tensor sum_slices(Tensor matrix, int axis, Tensor weights) {
    int64_t size = tensor_size(matrix, axis);
    int64_t slices = MOST_SLICES;
    while (size % slices != 0) {
        slices /= 2;
    }
    Tensor sum = NULL;
    for (int64_t start = 0, width = size / slices; start < size; start += width) {
        Tensor part = tensor_square(tensor_slice(matrix, axis, start, start + width));
        if (weights) {
            Tensor slice = tensor_slice(weights, 0, start, start + width);
            part = tensor_multiply(part, axis == 0 ? tensor_reshape(slice, DIMS(width, 1)) : slice);
        }
        sum = sum ? tensor_add(sum, part) : part;
    }
    return tensor_sum(sum, DIMS(axis));
}

static Tensor by_kernel(Tensor matrix, int axis, Tensor weights) {
    int64_t height = tensor_size(matrix, 0);
    int64_t width = tensor_size(matrix, 1);
    Tensor operands[] = {
        tensor_reshape(matrix, axis == 0 ? DIMS(1, height, width) : DIMS(height, width, 1)),
        weights};
    Tensor sums = NULL;
    tensor_kernel("reduce", weights ? "weighted squares" : "squares", operands, weights ? 2 : 1,
                  &DIMS(axis == 0 ? width : height), &sums, 1);
    return sums;
}

Tensor squares_of_rows(Tensor matrix, Tensor column_weights) {
    if (graph_has_kernels(tensor_graph(matrix), DTYPE_F32)) {
        return by_kernel(matrix, 1, column_weights);
    }
    if (is_sliced(matrix, 1)) {
        return sum_slices(matrix, 1, column_weights);
    }
    return column_weights ? tensor_einsum("ij,j->i", tensor_square(matrix), column_weights)
                          : tensor_einsum("ij,ij->i", matrix, matrix);
}

Tensor squares_of_columns(Tensor matrix, Tensor row_weights) {
    if (graph_has_kernels(tensor_graph(matrix), DTYPE_F32)) {
        return by_kernel(matrix, 0, row_weights);
    }
    return is_sliced(matrix, 0) ? sum_slices(matrix, 0, row_weights)
                                : tensor_einsum("i,ij->j", row_weights, tensor_square(matrix));
}

Tensor squares_of_all(Tensor x) {
    bool is_matrix = tensor_shape(x).dims.rank == 2;
    return tensor_sum_all(is_matrix ? squares_of_rows(x, NULL) : tensor_square(x));
}
