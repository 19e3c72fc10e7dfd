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

static void put_call(Bytes *out, Tensor node, const char *kernel, const char *settings,
                     const Value *operands, size_t count, Value result) {
    bytes_printf(out, "  %%%s%zu = \"stablehlo.custom_call\"(", result.prefix, result.id);
    for (size_t i = 0; i < count; i++) {
        bytes_printf(out, "%s%%%s%zu", i ? ", " : "", operands[i].prefix, operands[i].id);
    }
    bytes_printf(out,
                 ") {call_target_name = \"packtrain\", api_version = 4 : i32, backend_config = "
                 "{instructions = %d : i32, kernel = \"%s\", settings = \"%s\"}} : (",
                 (int)node->graph->kernels, kernel, settings);
    for (size_t i = 0; i < count; i++) {
        bytes_printf(out, "%s", i ? ", " : "");
        stablehlo_put_type(out, operands[i].shape);
    }
    bytes_printf(out, ") -> ");
    stablehlo_put_type(out, result.shape);
    bytes_printf(out, "\n");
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
    put_call(out, node, "product", settings, operands, 2, sums);
    put_step(out, value_of(node), "convert", sums);
}

bool stablehlo_put_kernel(Bytes *out, Tensor node) {
    if (node_is_kernel_product(node)) {
        put_product(out, node);
        return true;
    }
    /* A product that is wanted in f32 is not rounded first. */
    bool widens = node->op == OP_CONVERT && node->shape.dtype == DTYPE_F32;
    Tensor source = widens ? before_reshaping(node->operands[0]) : NULL;
    if (source && node_is_kernel_product(source)) {
        put_step(out, value_of(node), "reshape", in_f32("sums", source->id, source));
        return true;
    }
    return false;
}
