#include "model/nn/layers.h"

#include <math.h>

#include "base/random.h"
#include "base/strings.h"

Tensor layer_boundary(Scope scope, Tensor x) {
    return scope.recomputes ? tensor_checkpoint(x) : x;
}

Tensor layer_linear(Scope scope, Tensor x, int64_t outputs) {
    Tensor weight =
        scope_parameter(scope, "weight", PARAMETER_MATRIX, DIMS(outputs, tensor_size(x, 1)));
    return layer_affine(scope, x, weight,
                        scope_parameter(scope, "bias", PARAMETER_BIAS, DIMS(outputs)));
}

Tensor layer_product(Scope scope, Tensor x, int64_t outputs) {
    Dims dims = DIMS(outputs, tensor_size(x, 1));
    return layer_affine(scope, x, scope_parameter(scope, "weight", PARAMETER_MATRIX, dims), NULL);
}

Tensor layer_affine(Scope scope, Tensor x, Tensor weight, Tensor bias) {
    x = tensor_convert(x, scope.compute);
    weight = tensor_convert(weight, scope.compute);
    /* XLA's CPU products copy their right operand value by value. With few tokens, that takes
     * longer than multiplying, so outside training the weights then go on the left. */
    bool swaps = !scope.training && graph_is_for_cpu(scope.graph) &&
                 4 * tensor_size(x, 0) <= tensor_size(weight, 0);
    /* The barrier keeps the compiler from swapping the operands back. */
    Tensor product =
        swaps ? tensor_transpose(tensor_barrier(tensor_einsum("oi,ti->ot", weight, x)), DIMS(1, 0))
              : tensor_einsum("ti,oi->to", x, weight);
    product = tensor_convert(product, DTYPE_F32);
    return bias ? tensor_add(product, bias) : product;
}

Tensor layer_column(Tensor x) {
    return tensor_reshape(x, DIMS((int64_t)dims_product(tensor_shape(x).dims), 1));
}

/* The axis stays, with size 1. */
static Tensor along_last(Tensor (*reduce)(Tensor, Dims), Tensor x) {
    Dims kept = tensor_shape(x).dims;
    if (kept.rank == 0) {
        return graph_fail(tensor_graph(x), "a scalar has no last axis");
    }
    kept.at[kept.rank - 1] = 1;
    return tensor_reshape(reduce(x, DIMS(kept.rank - 1)), kept);
}

static Tensor mean_of_last(Tensor x) {
    return tensor_times(along_last(tensor_sum, x), 1.0 / (double)tensor_size(x, -1));
}

Tensor layer_norm(Scope scope, Tensor x, double epsilon) {
    Tensor scale = scope_parameter(scope, "weight", PARAMETER_SCALE, DIMS(tensor_size(x, -1)));
    Tensor bias = scope_parameter(scope, "bias", PARAMETER_BIAS, DIMS(tensor_size(x, -1)));
    x = tensor_convert(x, DTYPE_F32);
    Tensor centred = tensor_subtract(x, mean_of_last(x));
    Tensor variance = mean_of_last(tensor_multiply(centred, centred));
    Tensor normal = tensor_multiply(centred, tensor_rsqrt(tensor_plus(variance, epsilon)));
    return tensor_add(tensor_multiply(normal, scale), bias);
}

Tensor layer_rms_norm(Scope scope, Tensor x, double epsilon) {
    Tensor scale = scope_parameter(scope, "weight", PARAMETER_SCALE, DIMS(tensor_size(x, -1)));
    Tensor square = mean_of_last(tensor_multiply(x, x));
    return tensor_multiply(tensor_multiply(x, tensor_rsqrt(tensor_plus(square, epsilon))), scale);
}

/* Keeps exp from overflowing. The shift cancels out, so it needs no gradient. */
static Tensor below_zero(Tensor x) {
    return tensor_subtract(x, along_last(tensor_max, tensor_stop_gradient(x)));
}

Tensor layer_softmax(Tensor x) {
    Tensor powers = tensor_exp(below_zero(x));
    return tensor_multiply(powers,
                           tensor_divide(tensor_scalar(x, 1), along_last(tensor_sum, powers)));
}

Tensor layer_log_softmax(Tensor x) {
    Tensor shifted = below_zero(x);
    return tensor_subtract(shifted, tensor_log(along_last(tensor_sum, tensor_exp(shifted))));
}

Tensor layer_argmax(Tensor x) {
    x = tensor_barrier(x); /* the maximum must equal one of the values */
    double last = (double)tensor_size(x, -1) - 1;
    Tensor from_end = tensor_plus(
        tensor_negate(graph_iota(tensor_graph(x), DTYPE_F32, tensor_size(x, -1))), last);
    Tensor is_max = tensor_compare(x, EQUAL, along_last(tensor_max, x));
    Tensor marked = tensor_select(is_max, from_end, tensor_scalar(from_end, 0));
    return tensor_plus(tensor_negate(tensor_max(marked, DIMS(tensor_shape(x).dims.rank - 1))),
                       last);
}

/* x (1 + gate) / 2, for a gate between -1 and 1. */
static Tensor gated(Tensor x, Tensor gate) {
    return tensor_multiply(tensor_times(x, 0.5), tensor_plus(gate, 1));
}

static Tensor gelu(Tensor x) {
    return gated(x, tensor_erf(tensor_times(x, M_SQRT1_2)));
}

static Tensor gelu_tanh(Tensor x) {
    Tensor cubic =
        tensor_multiply(x, tensor_plus(tensor_times(tensor_multiply(x, x), 0.044715), 1));
    return gated(x, tensor_tanh(tensor_times(cubic, sqrt(M_2_PI))));
}

static Tensor silu(Tensor x) {
    return gated(x, tensor_tanh(tensor_times(x, 0.5)));
}

static Tensor relu(Tensor x) {
    return tensor_maximum(x, tensor_scalar(x, 0));
}

static const struct {
    const char *name;
    Activation function;
} ACTIVATIONS[] = {{"gelu", gelu},
                   {"gelu_python", gelu},
                   {"gelu_new", gelu_tanh},
                   {"gelu_fast", gelu_tanh},
                   {"gelu_pytorch_tanh", gelu_tanh},
                   {"relu", relu},
                   {"silu", silu},
                   {"swish", silu},
                   {"tanh", tensor_tanh}};

Activation activation_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(ACTIVATIONS); i++) {
        if (string_equal(name, ACTIVATIONS[i].name)) {
            return ACTIVATIONS[i].function;
        }
    }
    return NULL;
}

const char *activation_name(Activation function) {
    for (size_t i = 0; i < COUNT_OF(ACTIVATIONS); i++) {
        if (function == ACTIVATIONS[i].function) {
            return ACTIVATIONS[i].name;
        }
    }
    return NULL;
}

static Tensor fold(Tensor bits, int shift) {
    return tensor_xor(bits, tensor_shift_right(bits, tensor_scalar(bits, shift)));
}

/* MurmurHash3's finaliser without its last fold, which changes only the low bits. */
static Tensor scramble(Tensor bits) {
    return tensor_times(fold(tensor_times(fold(bits, 16), 0x85EBCA6BU), 13), 0xC2B2AE35U);
}

Tensor layer_dropout_at(Scope scope, Tensor x, double rate, Tensor keys, Tensor features) {
    if (!scope.training || rate == 0) {
        return x;
    }
    Tensor site = tensor_scalar(keys, (double)(random_named(0, scope.path) >> 32));
    Tensor start = scramble(tensor_xor(keys, site));
    Tensor bits = scramble(tensor_add(start, tensor_times(features, 0x9E3779B9U)));
    Tensor kept = tensor_compare(bits, AT_LEAST, tensor_scalar(bits, floor(rate * 0x1p32)));
    return tensor_select(kept, tensor_times(x, 1 / (1 - rate)), tensor_scalar(x, 0));
}

Tensor layer_dropout(Scope scope, Tensor x, double rate, Tensor keys) {
    return layer_dropout_at(scope, x, rate, keys,
                            graph_iota(scope.graph, DTYPE_U32, tensor_size(x, -1)));
}
