#include "model/nn/layers.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "base/random.h"
#include "base/strings.h"
#include "model/nn/norm_kernel.h"

Tensor layer_boundary(Scope scope, Tensor x) {
    return scope.recomputes ? tensor_checkpoint(x) : x;
}

/* The axes of `dims` from `first` up to but without `end`. */
static Dims some_dims(Dims dims, int first, int end) {
    Dims some = NO_DIMS;
    for (int axis = first < 0 ? 0 : first; axis < end; axis++) {
        some.at[some.rank++] = dims.at[axis];
    }
    return some;
}

/* Axes past MAX_RANK are dropped, which fails the reshape that follows. */
static Dims joined_dims(Dims a, Dims b) {
    for (int axis = 0; axis < b.rank && a.rank < MAX_RANK; axis++) {
        a.at[a.rank++] = b.at[axis];
    }
    return a;
}

static int64_t count_of(Dims dims) {
    return (int64_t)dims_product(dims);
}

Tensor layer_look_up(Tensor table, Tensor ids) {
    Dims dims = tensor_shape(ids).dims;
    return tensor_reshape(tensor_take_rows(table, tensor_reshape(ids, DIMS(count_of(dims)))),
                          joined_dims(dims, DIMS(tensor_size(table, 1))));
}

Tensor layer_embed(Tensor table, Tensor ids, int64_t pad_row) {
    Tensor x = layer_look_up(table, ids);
    Tensor is_pad =
        tensor_compare(layer_per_token(ids), EQUAL, tensor_scalar(ids, (double)pad_row));
    return tensor_select(is_pad, tensor_stop_gradient(x), x);
}

Tensor layer_pick(Tensor x, Tensor slots) {
    Dims dims = tensor_shape(x).dims;
    Dims each = some_dims(dims, 2, dims.rank);
    Tensor table = tensor_reshape(x, DIMS(tensor_size(x, 0) * tensor_size(x, 1), count_of(each)));
    return tensor_reshape(tensor_take_rows(table, slots),
                          joined_dims(tensor_shape(slots).dims, each));
}

/* The axes of a product: [tokens, inputs] with [outputs, inputs] gives [tokens, outputs]. */
typedef struct {
    Dims tokens, inputs, outputs;
    bool is_transposed; /* the weight is [inputs, outputs] */
} ProductAxes;

static ProductAxes product_axes(Tensor x, int input_rank, Dims outputs) {
    Dims dims = tensor_shape(x).dims;
    return (ProductAxes){some_dims(dims, 0, dims.rank - input_rank),
                         some_dims(dims, dims.rank - input_rank, dims.rank), outputs, false};
}

static Tensor multiply_by_axes(Tensor x, Tensor weight, ProductAxes axes) {
    char formula[(size_t)3 * MAX_RANK + sizeof ",->"];
    int t = axes.tokens.rank;
    int i = axes.inputs.rank;
    int o = axes.outputs.rank;
    bool flips = axes.is_transposed;
    snprintf(formula, sizeof formula, "%.*s%.*s,%.*s%.*s->%.*s%.*s", t, "rst", i, "ijk",
             flips ? i : o, flips ? "ijk" : "opq", flips ? o : i, flips ? "opq" : "ijk", t, "rst",
             o, "opq");
    Dims dims =
        flips ? joined_dims(axes.inputs, axes.outputs) : joined_dims(axes.outputs, axes.inputs);
    return tensor_einsum(formula, x, tensor_reshape(weight, dims));
}

/* On a CPU reshaping is free, and products of plain matrices are the fastest. */
static Tensor multiply_as_matrices(Scope scope, Tensor x, Tensor weight, ProductAxes axes) {
    x = tensor_reshape(x, DIMS(count_of(axes.tokens), count_of(axes.inputs)));
    if (axes.is_transposed) {
        return tensor_reshape(tensor_einsum("ti,io->to", x, weight),
                              joined_dims(axes.tokens, axes.outputs));
    }
    /* XLA's CPU products copy their right operand value by value. With few tokens, that takes
     * longer than multiplying, so outside training the weights then go on the left. */
    bool swaps = !scope.training && 4 * tensor_size(x, 0) <= tensor_size(weight, 0);
    /* The barrier keeps the compiler from swapping the operands back. */
    Tensor product =
        swaps ? tensor_transpose(tensor_barrier(tensor_einsum("oi,ti->ot", weight, x)), DIMS(1, 0))
              : tensor_einsum("ti,oi->to", x, weight);
    return tensor_reshape(product, joined_dims(axes.tokens, axes.outputs));
}

static Tensor affine(Scope scope, Tensor x, Tensor weight, Tensor bias, ProductAxes axes) {
    x = tensor_convert(x, scope.compute);
    weight = tensor_convert(weight, scope.compute);
    Tensor product = graph_is_for_cpu(scope.graph) ? multiply_as_matrices(scope, x, weight, axes)
                                                   : multiply_by_axes(x, weight, axes);
    product = tensor_convert(product, DTYPE_F32);
    return bias ? tensor_add(product, tensor_reshape(bias, axes.outputs)) : product;
}

/* What LoRA adds to a product. */
static Tensor low_rank_update(Scope scope, Tensor x, Tensor down, ProductAxes axes) {
    LowRank lora = scope.low_rank;
    if (scope.training && lora.dropout > 0) {
        if (!scope.keys) {
            return graph_fail(scope.graph, "%s has no keys for dropout", scope.path);
        }
        Dims each = axes.inputs;
        for (int axis = 0; axis < each.rank; axis++) {
            each.at[axis] = 1;
        }
        Tensor features = graph_iota(scope.graph, DTYPE_U32, count_of(axes.inputs));
        Tensor kept = layer_dropout_mask(scope_enter(scope, "lora_dropout"), lora.dropout,
                                         tensor_reshape(scope.keys, joined_dims(axes.tokens, each)),
                                         tensor_reshape(features, axes.inputs));
        x = tensor_select(kept, x, tensor_scalar(x, 0));
        lora.scale /= 1 - lora.dropout;
    }
    Dims rank = DIMS(lora.rank);
    x = affine(scope, x, down, NULL, (ProductAxes){axes.tokens, axes.inputs, rank, false});
    return affine(scope, tensor_times(x, lora.scale), scope_factor(scope, LORA_B), NULL,
                  (ProductAxes){axes.tokens, rank, axes.outputs, false});
}

static Tensor project(Scope scope, Tensor x, ProductAxes axes, bool has_bias) {
    int64_t outputs = count_of(axes.outputs);
    int64_t inputs = count_of(axes.inputs);
    axes.is_transposed = scope.transposes;
    x = tensor_convert(x, scope.compute);
    Tensor weight = scope_linear_weight(
        scope, scope.transposes ? DIMS(inputs, outputs) : DIMS(outputs, inputs), x);
    Tensor bias = has_bias ? scope_parameter(scope, "bias", PARAMETER_BIAS, DIMS(outputs)) : NULL;
    Tensor y = affine(scope, x, weight, bias, axes);
    Tensor down = scope_factor(scope, LORA_A);
    return down ? tensor_add(y, low_rank_update(scope, x, down, axes)) : y;
}

Tensor layer_linear(Scope scope, Tensor x, int64_t outputs) {
    return project(scope, x, product_axes(x, 1, DIMS(outputs)), true);
}

Tensor layer_product(Scope scope, Tensor x, int64_t outputs) {
    return project(scope, x, product_axes(x, 1, DIMS(outputs)), false);
}

Tensor layer_affine(Scope scope, Tensor x, Tensor weight, Tensor bias) {
    return affine(scope, x, weight, bias, product_axes(x, 1, DIMS(tensor_size(weight, 0))));
}

Tensor layer_to_heads(Scope scope, Tensor x, Dims heads, bool has_bias) {
    return project(scope, x, product_axes(x, 1, heads), has_bias);
}

Tensor layer_projection(Tensor x, int index) {
    return tensor_reshape(
        tensor_slice(x, 2, index, index + 1),
        DIMS(tensor_size(x, 0), tensor_size(x, 1), tensor_size(x, 3), tensor_size(x, 4)));
}

Tensor layer_from_heads(Scope scope, Tensor x, int64_t outputs, bool has_bias) {
    return project(scope, x, product_axes(x, 2, DIMS(outputs)), has_bias);
}

/* Always in f32: the product is tiny, and coarser rounding could change which label wins. */
Tensor layer_classify(Scope scope, States states, double dropout, Dims bias) {
    scope.compute = DTYPE_F32;
    Tensor x = layer_dropout(scope, tensor_convert(states.values, DTYPE_F32), dropout, states.keys);
    Tensor weight = scope_parameter(scope, "weight", PARAMETER_MATRIX,
                                    DIMS(count_of(bias), tensor_size(x, -1)));
    return layer_affine(scope, x, weight, scope_parameter(scope, "bias", PARAMETER_BIAS, bias));
}

Tensor layer_column(Tensor x) {
    return tensor_reshape(x, DIMS(count_of(tensor_shape(x).dims), 1));
}

Tensor layer_per_token(Tensor x) {
    return tensor_reshape(x, joined_dims(tensor_shape(x).dims, DIMS(1)));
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

/* Neither mean waits for the other, so one pass over x gives both. Their difference loses digits
 * only if all features share an offset far above their spread; a few huge features, which trained
 * models have, raise the variance too. The floor keeps what rounding leaves from being magnified.
 */
Tensor layer_norm_without_bias(Scope scope, Tensor x, double epsilon) {
    Tensor scale = scope_parameter(scope, "weight", PARAMETER_SCALE, DIMS(tensor_size(x, -1)));
    if (graph_has_kernels(scope.graph, DTYPE_F32)) {
        return normalise_by_kernel(x, scale, true, epsilon);
    }
    x = tensor_convert(x, DTYPE_F32);
    Tensor mean = mean_of_last(x);
    Tensor square = mean_of_last(tensor_square(x));
    Tensor variance = tensor_maximum(tensor_subtract(square, tensor_square(mean)),
                                     tensor_times(tensor_stop_gradient(square), FLT_EPSILON));
    return tensor_multiply(
        tensor_multiply(tensor_subtract(x, mean), tensor_rsqrt(tensor_plus(variance, epsilon))),
        scale);
}

Tensor layer_norm(Scope scope, Tensor x, double epsilon) {
    Tensor scaled = layer_norm_without_bias(scope, x, epsilon);
    return tensor_add(scaled,
                      scope_parameter(scope, "bias", PARAMETER_BIAS, DIMS(tensor_size(x, -1))));
}

static Tensor rms_norm(Tensor x, double epsilon, Tensor scale) {
    if (graph_has_kernels(tensor_graph(x), DTYPE_F32)) {
        return normalise_by_kernel(x, scale, false, epsilon);
    }
    Tensor square = mean_of_last(tensor_multiply(x, x));
    return tensor_multiply(tensor_multiply(x, tensor_rsqrt(tensor_plus(square, epsilon))), scale);
}

Tensor layer_rms_norm(Scope scope, Tensor x, double epsilon) {
    return rms_norm(x, epsilon,
                    scope_parameter(scope, "weight", PARAMETER_SCALE, DIMS(tensor_size(x, -1))));
}

Tensor layer_rms_norm_around_one(Scope scope, Tensor x, double epsilon) {
    Tensor weight = scope_parameter(scope, "weight", PARAMETER_BIAS, DIMS(tensor_size(x, -1)));
    return rms_norm(x, epsilon, tensor_plus(weight, 1));
}

Tensor layer_soft_cap(Tensor x, double cap) {
    return cap > 0 ? tensor_times(tensor_tanh(tensor_times(x, 1 / cap)), cap) : x;
}

/* Keeps exp from overflowing. The shift cancels out, so it needs no gradient. */
static Tensor below_zero(Tensor x) {
    return tensor_subtract(x, along_last(tensor_max, tensor_stop_gradient(x)));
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

Tensor layer_random_bits(Tensor keys, Tensor counters) {
    return scramble(tensor_add(keys, tensor_times(counters, 0x9E3779B9U)));
}

uint32_t layer_dropout_site(Scope scope) {
    return (uint32_t)(random_named(0, scope.path) >> 32);
}

uint32_t layer_dropout_threshold(double rate) {
    return (uint32_t)fmin(floor(rate * 0x1p32), UINT32_MAX);
}

Tensor layer_dropout_mask(Scope scope, double rate, Tensor keys, Tensor features) {
    Tensor site = tensor_scalar(keys, layer_dropout_site(scope));
    Tensor start = scramble(tensor_xor(keys, site));
    Tensor bits = layer_random_bits(start, features);
    return tensor_compare(bits, AT_LEAST, tensor_scalar(bits, layer_dropout_threshold(rate)));
}

Tensor layer_dropout(Scope scope, Tensor x, double rate, Tensor keys) {
    if (!scope.training || rate == 0) {
        return x;
    }
    Tensor kept = layer_dropout_mask(scope, rate, keys,
                                     graph_iota(scope.graph, DTYPE_U32, tensor_size(x, -1)));
    return tensor_select(kept, tensor_times(x, 1 / (1 - rate)), tensor_scalar(x, 0));
}
