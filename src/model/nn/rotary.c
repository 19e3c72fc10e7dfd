#include "model/nn/rotary.h"

#include <math.h>
#include <stdlib.h>

static double slowed(Rotary rotary, double frequency) {
    double turns = rotary.original_length * frequency / (2 * M_PI);
    double kept = rotary.original_length > 0
                      ? (turns - rotary.low_turns) / (rotary.high_turns - rotary.low_turns)
                      : 0;
    kept = fmin(fmax(kept, 0), 1);
    return rotary.factor > 0 ? (float)(frequency * (kept + (1 - kept) / rotary.factor)) : frequency;
}

/* On the host, and rounded as in Transformers: a position multiplies any error by thousands. */
Tensor rotary_frequencies(Graph *graph, Rotary rotary, int64_t head_size) {
    int64_t count = head_size / 2;
    double *values = calloc((size_t)count, sizeof *values);
    for (int64_t m = 0; values && m < count; m++) {
        values[m] =
            slowed(rotary, 1 / powf((float)rotary.theta, (float)(2 * m) / (float)head_size));
    }
    Tensor frequencies =
        values ? graph_vector(graph, DTYPE_F32, values, count) : graph_fail(graph, "out of memory");
    free(values);
    return frequencies;
}

/* Along the last of four axes. */
static Tensor join(Tensor first, Tensor second) {
    return tensor_add(tensor_pad(first, 3, 0, tensor_size(second, 3)),
                      tensor_pad(second, 3, tensor_size(first, 3), 0));
}

Rotation rotary_at(Tensor positions, Tensor frequencies) {
    Dims dims = DIMS(tensor_size(positions, 0), tensor_size(positions, 1), 1, 1);
    Tensor angles =
        tensor_multiply(tensor_reshape(tensor_convert(positions, DTYPE_F32), dims), frequencies);
    Tensor cosines = tensor_cosine(angles);
    Tensor sines = tensor_sine(angles);
    /* Stored, or the compiler may compute them again for each head and layer. */
    return (Rotation){tensor_barrier(join(cosines, cosines)),
                      tensor_barrier(join(tensor_negate(sines), sines))};
}

Tensor rotary_turn(Rotation rotation, Tensor x) {
    int64_t half = tensor_size(x, 3) / 2;
    Tensor swapped = join(tensor_slice(x, 3, half, 2 * half), tensor_slice(x, 3, 0, half));
    return tensor_add(tensor_multiply(x, rotation.cosines),
                      tensor_multiply(swapped, rotation.sines));
}
