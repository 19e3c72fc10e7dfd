#include "graph/stablehlo_kernel.h"

#include <stdio.h>

#include "graph/stablehlo_operation.h"

/* A value in the text: %, its prefix and a node's id. */
typedef struct {
    const char *prefix;
    size_t id;
    Shape shape;
} Value;

static Value value_of(Tensor node) {
    return (Value){"v", node->id, node->shape};
}

static Value in_f32(const char *prefix, size_t id, Tensor like) {
    return (Value){prefix, id, {DTYPE_F32, like->shape.dims}};
}

static void put_step(Bytes *out, Value result, const char *operation, Value operand) {
    bytes_printf(out, "  %%%s%zu = \"stablehlo.%s\"(%%%s%zu) : (", result.prefix, result.id,
                 operation, operand.prefix, operand.id);
    stablehlo_put_type(out, operand.shape);
    bytes_printf(out, ") -> ");
    stablehlo_put_type(out, result.shape);
    bytes_printf(out, "\n");
}

static void put_types(Bytes *out, const Shape *shapes, int count) {
    for (int i = 0; i < count; i++) {
        bytes_printf(out, "%s", i ? ", " : "(");
        stablehlo_put_type(out, shapes[i]);
    }
    bytes_printf(out, ")");
}

/* Row-major. Left to itself, XLA transposes an array beside a collective. */
static void put_layouts(Bytes *out, const char *name, const Shape *shapes, int count) {
    bytes_printf(out, ", %s_layouts = [", name);
    for (int i = 0; i < count; i++) {
        int rank = shapes[i].dims.rank;
        bytes_printf(out, "%sdense<%s", i ? ", " : "", rank > 0 ? "[" : "");
        for (int axis = rank - 1; axis >= 0; axis--) {
            bytes_printf(out, "%d%s", axis, axis > 0 ? ", " : "]");
        }
        bytes_printf(out, "> : tensor<%dxindex>", rank);
    }
    bytes_printf(out, "]");
}

/* Its results are named % with `prefix` and the node's id. */
static void put_call(Bytes *out, Tensor node, const char *prefix, KernelUse use,
                     const Value *operands, int count) {
    bytes_printf(out, "  %%%s%zu:%d = \"stablehlo.custom_call\"(", prefix, node->id,
                 use.result_count);
    Shape shapes[MAX_OPERANDS] = {0};
    for (int i = 0; i < count; i++) {
        shapes[i] = operands[i].shape;
    }
    for (int i = 0; i < count; i++) {
        bytes_printf(out, "%s%%%s%zu", i ? ", " : "", operands[i].prefix, operands[i].id);
    }
    bytes_printf(out,
                 ") {call_target_name = \"packtrain\", api_version = 4 : i32, backend_config = "
                 "{instructions = %d : i32, kernel = \"%s\", settings = \"%s\"}, "
                 "output_operand_aliases = [",
                 (int)node->graph->kernels, use.name, use.settings);
    for (int i = 0; use.in_place && i < use.result_count; i++) {
        bytes_printf(out, "%s#stablehlo.output_operand_alias<output_tuple_indices = [",
                     i ? ", " : "");
        if (use.result_count > 1) {
            bytes_printf(out, "%d", i);
        }
        bytes_printf(out, "], operand_index = %d, operand_tuple_indices = []>", i);
    }
    bytes_printf(out, "]");
    put_layouts(out, "operand", shapes, count);
    put_layouts(out, "result", use.results, use.result_count);
    bytes_printf(out, "} : ");
    put_types(out, shapes, count);
    bytes_printf(out, " -> ");
    put_types(out, use.results, use.result_count);
    bytes_printf(out, "\n");
}

static void put_named_call(Bytes *out, Tensor node) {
    Value operands[MAX_OPERANDS];
    int count = 0;
    for (; count < MAX_OPERANDS && node->operands[count]; count++) {
        operands[count] = value_of(node->operands[count]);
    }
    put_call(out, node, "v", node->kernel, operands, count);
}

static void put_result(Bytes *out, Tensor node) {
    bytes_printf(out, "  %%v%zu = stablehlo.convert %%v%zu#%d : ", node->id, node->operands[0]->id,
                 (int)node->axes.at[0]);
    stablehlo_put_type(out, node->shape);
    bytes_printf(out, "\n");
}

/* Only over neighbouring axes. XLA merges a short reduction with what comes before it. */
static bool put_reduction(Bytes *out, Tensor node) {
    enum { LONGEST_MERGED = 32 };
    Tensor x = node->operands[0];
    Dims axes = node->axes;
    if (x->shape.dtype != DTYPE_F32 || axes.rank == 0 ||
        axes.at[axes.rank - 1] - axes.at[0] != axes.rank - 1) {
        return false;
    }
    Dims three = DIMS(1, 1, 1);
    for (int axis = 0; axis < x->shape.dims.rank; axis++) {
        three.at[(axis >= axes.at[0]) + (axis > axes.at[axes.rank - 1])] *= x->shape.dims.at[axis];
    }
    if (three.at[1] <= LONGEST_MERGED || dims_product(three) == 0) {
        return false;
    }
    Value terms = {"terms", node->id, {DTYPE_F32, three}};
    put_step(out, terms, "reshape", value_of(x));
    KernelUse use = {"reduce", node->op == OP_SUM ? "sum" : "max", &node->shape, 1, false};
    put_call(out, node, "v", use, &terms, 1);
    return true;
}

static Tensor before_reshaping(Tensor x) {
    return x->op == OP_RESHAPE ? before_reshaping(x->operands[0]) : x;
}

/* The kernel rounds weights as it reads them, which saves storing them a second time in bf16. */
static Value product_operand(Bytes *out, Tensor product, int index) {
    Tensor operand = product->operands[index];
    Tensor rounded = before_reshaping(operand);
    Tensor source = rounded->op == OP_CONVERT ? before_reshaping(rounded->operands[0]) : NULL;
    if (!source || source->op != OP_INPUT || source->shape.dtype != DTYPE_F32) {
        return value_of(operand);
    }
    Value unrounded = in_f32(index == 0 ? "left" : "right", product->id, operand);
    put_step(out, unrounded, "reshape", value_of(source));
    return unrounded;
}

static void put_product(Bytes *out, Tensor node) {
    char settings[32];
    snprintf(settings, sizeof settings, "%s %s,%s->%s", dtype_name(node->shape.dtype),
             node->letters.a.text, node->letters.b.text, node->letters.result.text);
    Value operands[2];
    operands[0] = product_operand(out, node, 0);
    operands[1] = product_operand(out, node, 1);
    Value sums = in_f32("sums", node->id, node);
    put_call(out, node, sums.prefix, (KernelUse){"product", settings, &sums.shape, 1, false},
             operands, 2);
    put_step(out, value_of(node), "convert", sums);
}

/* A product that is wanted in f32 is not rounded first. */
static bool put_unrounded(Bytes *out, Tensor node) {
    Tensor source = before_reshaping(node->operands[0]);
    if (node->shape.dtype != DTYPE_F32 || !node_is_kernel_product(source)) {
        return false;
    }
    put_step(out, value_of(node), "reshape", in_f32("sums", source->id, source));
    return true;
}

bool stablehlo_put_kernel(Bytes *out, Tensor node) {
    if (node->op == OP_KERNEL) {
        put_named_call(out, node);
    } else if (node->op == OP_KERNEL_RESULT) {
        put_result(out, node);
    } else if (node_is_kernel_product(node)) {
        put_product(out, node);
    } else if (node->op == OP_SUM || node->op == OP_MAX) {
        return graph_has_kernels(node->graph, DTYPE_F32) && put_reduction(out, node);
    } else {
        return node->op == OP_CONVERT && put_unrounded(out, node);
    }
    return true;
}

/* The CPU's compiler drops a barrier before it merges loops, but cannot see through a call. */
void stablehlo_put_stored(Bytes *out, Tensor node) {
    Node computed = *node;
    computed.id += graph_node_count(node->graph);
    stablehlo_put_operation(out, &computed);
    Value operand = value_of(&computed);
    put_call(out, node, "v", (KernelUse){"keep", "", &node->shape, 1, true}, &operand, 1);
}
