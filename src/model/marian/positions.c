#include "model/marian/positions.h"

#include <math.h>
#include <stdlib.h>

static int64_t count_sines(int64_t hidden) {
    return (hidden + 1) / 2;
}

static double frequency(int64_t feature, int64_t hidden) {
    return pow(10000, -2 * (double)(feature % count_sines(hidden)) / (double)hidden);
}

Tensor marian_positions(Tensor positions, int64_t hidden) {
    Graph *graph = tensor_graph(positions);
    double *values = calloc((size_t)hidden, sizeof *values);
    for (int64_t feature = 0; values && feature < hidden; feature++) {
        values[feature] = frequency(feature, hidden);
    }
    Tensor frequencies = values ? graph_vector(graph, DTYPE_F32, values, hidden)
                                : graph_fail(graph, "out of memory");
    free(values);
    Tensor angles =
        tensor_multiply(layer_per_token(tensor_convert(positions, DTYPE_F32)), frequencies);
    Tensor features = graph_iota(graph, DTYPE_I32, hidden);
    Tensor is_sine =
        tensor_compare(features, LESS, tensor_scalar(features, (double)count_sines(hidden)));
    /* Stored, or the compiler may compute them again for each use. */
    return tensor_barrier(tensor_select(is_sine, tensor_sine(angles), tensor_cosine(angles)));
}

bool marian_check_positions(const StoredTensor *table, int64_t hidden, Error *error) {
    const double rounding = 1.0 / 256; /* of bf16 */
    size_t count = dims_product(table->dims);
    float *values = calloc(count + 1, sizeof *values);
    bool ok = values ? weights_read_as(table, DTYPE_F32, values, NULL, error) : FAIL_MEMORY(error);
    for (int64_t i = 0; ok && i < (int64_t)count; i++) {
        int64_t position = i / hidden, feature = i % hidden;
        double angle = (double)position * frequency(feature, hidden);
        double expected = feature < count_sines(hidden) ? sin(angle) : cos(angle);
        ok = fabs(values[i] - expected) <= rounding ||
             FAIL_INPUT(error,
                        "%s: %s does not hold Marian's sines and cosines, and learnt "
                        "positions are not supported; use a standard model",
                        table->path, table->name);
    }
    free(values);
    return ok;
}
