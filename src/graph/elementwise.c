/* Builders of the operations that keep their operands' dimensions. */
#include "graph/node.h"

static Tensor unary(Op op, Tensor x, DType result) {
    return node_add((Node){.op = op, .shape = {result, x->shape.dims}, .operands = {x}});
}

static Tensor of_floats(Op op, Tensor x) {
    if (!dtype_is_float(x->shape.dtype)) {
        return graph_fail(x->graph, "a function of real numbers got integers");
    }
    return unary(op, x, op == OP_IS_FINITE ? DTYPE_BOOL : x->shape.dtype);
}

Tensor tensor_negate(Tensor x) {
    return unary(OP_NEGATE, x, x->shape.dtype);
}

Tensor tensor_exp(Tensor x) {
    return of_floats(OP_EXP, x);
}

Tensor tensor_expm1(Tensor x) {
    return of_floats(OP_EXPM1, x);
}

Tensor tensor_log(Tensor x) {
    return of_floats(OP_LOG, x);
}

Tensor tensor_tanh(Tensor x) {
    return of_floats(OP_TANH, x);
}

Tensor tensor_sine(Tensor x) {
    return of_floats(OP_SINE, x);
}

Tensor tensor_cosine(Tensor x) {
    return of_floats(OP_COSINE, x);
}

Tensor tensor_erf(Tensor x) {
    return of_floats(OP_ERF, x);
}

Tensor tensor_sqrt(Tensor x) {
    return of_floats(OP_SQRT, x);
}

Tensor tensor_rsqrt(Tensor x) {
    return of_floats(OP_RSQRT, x);
}

Tensor tensor_is_finite(Tensor x) {
    return of_floats(OP_IS_FINITE, x);
}

Tensor tensor_convert(Tensor x, DType dtype) {
    bool is_widened = x->op == OP_CONVERT && x->shape.dtype == DTYPE_F32;
    if (is_widened && dtype == DTYPE_BF16 && x->operands[0]->shape.dtype == dtype) {
        return x->operands[0];
    }
    return x->shape.dtype == dtype ? x : unary(OP_CONVERT, x, dtype);
}

Tensor tensor_stop_gradient(Tensor x) {
    return unary(OP_STOP_GRADIENT, x, x->shape.dtype);
}

Tensor tensor_barrier(Tensor x) {
    return unary(OP_BARRIER, x, x->shape.dtype);
}

Tensor tensor_checkpoint(Tensor x) {
    return unary(OP_CHECKPOINT, x, x->shape.dtype);
}

/* Sizes that disagree are left for tensor_broadcast to report. */
static Dims common_dims(Dims a, Dims b) {
    Dims longer = a.rank >= b.rank ? a : b;
    Dims shorter = a.rank >= b.rank ? b : a;
    int64_t *aligned = longer.at + (longer.rank - shorter.rank);
    for (int i = 0; i < shorter.rank; i++) {
        if (aligned[i] == 1) {
            aligned[i] = shorter.at[i];
        }
    }
    return longer;
}

static Tensor stretch(Tensor x, Dims dims) {
    return tensor_broadcast(x, dims, axes_range(dims.rank - x->shape.dims.rank, dims.rank));
}

static Node binary(Op op, Tensor a, Tensor b) {
    if (a->shape.dtype != b->shape.dtype) {
        graph_fail(a->graph, "operands differ in element type");
    }
    Dims dims = common_dims(a->shape.dims, b->shape.dims);
    Node node = {.op = op, .shape = {a->shape.dtype, dims}};
    node.operands[0] = stretch(a, dims);
    node.operands[1] = stretch(b, dims);
    return node;
}

static Tensor of_integers(Op op, Tensor a, Tensor b) {
    if (dtype_is_float(a->shape.dtype)) {
        return graph_fail(a->graph, "an operation on bits got real numbers");
    }
    return node_add(binary(op, a, b));
}

Tensor tensor_add(Tensor a, Tensor b) {
    return node_add(binary(OP_ADD, a, b));
}

Tensor tensor_subtract(Tensor a, Tensor b) {
    return node_add(binary(OP_SUBTRACT, a, b));
}

Tensor tensor_multiply(Tensor a, Tensor b) {
    return node_add(binary(OP_MULTIPLY, a, b));
}

Tensor tensor_divide(Tensor a, Tensor b) {
    return node_add(binary(OP_DIVIDE, a, b));
}

Tensor tensor_maximum(Tensor a, Tensor b) {
    return node_add(binary(OP_MAXIMUM, a, b));
}

Tensor tensor_xor(Tensor a, Tensor b) {
    return of_integers(OP_XOR, a, b);
}

Tensor tensor_shift_right(Tensor a, Tensor bits) {
    return of_integers(OP_SHIFT_RIGHT, a, bits);
}

Tensor tensor_compare(Tensor a, Comparison comparison, Tensor b) {
    Node node = binary(OP_COMPARE, a, b);
    node.shape.dtype = DTYPE_BOOL;
    node.comparison = comparison;
    return node_add(node);
}

Tensor tensor_select(Tensor condition, Tensor if_true, Tensor if_false) {
    if (condition->shape.dtype != DTYPE_BOOL || if_true->shape.dtype != if_false->shape.dtype) {
        return graph_fail(condition->graph, "select needs a boolean and two values of one type");
    }
    Dims dims =
        common_dims(condition->shape.dims, common_dims(if_true->shape.dims, if_false->shape.dims));
    Node node = {.op = OP_SELECT, .shape = {if_true->shape.dtype, dims}};
    node.operands[0] = stretch(condition, dims);
    node.operands[1] = stretch(if_true, dims);
    node.operands[2] = stretch(if_false, dims);
    return node_add(node);
}

Tensor tensor_scalar(Tensor x, double value) {
    return graph_constant(x->graph, x->shape.dtype, value);
}

Tensor tensor_plus(Tensor x, double value) {
    return tensor_add(x, tensor_scalar(x, value));
}

Tensor tensor_square(Tensor x) {
    return tensor_multiply(x, x);
}

Tensor tensor_times(Tensor x, double value) {
    return tensor_multiply(x, tensor_scalar(x, value));
}
