/* Printed text has no compatibility promise, so this keeps to the generic form and to old
 * operations, which plugins of every age parse. */
#include "graph/stablehlo_operation.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "graph/stablehlo_kernel.h"
#include "graph/stablehlo_loop.h"

void stablehlo_put_type(Bytes *out, Shape shape) {
    static const char *const NAMES[] = {
        [DTYPE_F32] = "f32", [DTYPE_BF16] = "bf16", [DTYPE_F16] = "f16",
        [DTYPE_I32] = "i32", [DTYPE_U32] = "ui32",  [DTYPE_BOOL] = "i1",
    };
    bytes_printf(out, "tensor<");
    for (int axis = 0; axis < shape.dims.rank; axis++) {
        bytes_printf(out, "%" PRId64 "x", shape.dims.at[axis]);
    }
    bytes_printf(out, "%s>", NAMES[shape.dtype]);
}

static void put_array(Bytes *out, const char *name, Dims values) {
    bytes_printf(out, "%s = array<i64", name);
    for (int i = 0; i < values.rank; i++) {
        bytes_printf(out, "%s %" PRId64, i == 0 ? ":" : ",", values.at[i]);
    }
    bytes_printf(out, ">");
}

/* Floats are written as bits: exact, and the same in every locale. */
static void put_number(Bytes *out, DType dtype, double value) {
    if (dtype == DTYPE_F32) {
        float narrow = (float)value;
        uint32_t bits = 0;
        memcpy(&bits, &narrow, sizeof bits);
        bytes_printf(out, "0x%08" PRIX32, bits);
    } else if (dtype == DTYPE_BF16) { /* only zero and infinities, which need no rounding */
        bytes_printf(out, "%s", isinf(value) ? "0xFF80" : "0x0000");
    } else if (dtype == DTYPE_F16) {
        bytes_printf(out, "%s", isinf(value) ? "0xFC00" : "0x0000");
    } else {
        bytes_printf(out, "%" PRId64, (int64_t)value);
    }
}

static void put_value(Bytes *out, DType dtype, double value) {
    bytes_printf(out, "value = dense<");
    put_number(out, dtype, value);
    bytes_printf(out, "> : ");
    stablehlo_put_type(out, (Shape){dtype, NO_DIMS});
}

static void vector_attributes(Bytes *out, Tensor node) {
    bytes_printf(out, "value = dense<[");
    for (int64_t i = 0; i < tensor_size(node, 0); i++) {
        bytes_printf(out, "%s", i ? ", " : "");
        put_number(out, node->shape.dtype, node->values[i]);
    }
    bytes_printf(out, "]> : ");
    stablehlo_put_type(out, node->shape);
}

static void constant_attributes(Bytes *out, Tensor node) {
    put_value(out, node->shape.dtype, node->value);
}

static void iota_attributes(Bytes *out, Tensor node) {
    (void)node;
    bytes_printf(out, "iota_dimension = 0 : i64");
}

static void compare_attributes(Bytes *out, Tensor node) {
    static const char *const NAMES[] = {
        [EQUAL] = "EQ", [NOT_EQUAL] = "NE", [LESS] = "LT", [GREATER] = "GT", [AT_LEAST] = "GE"};
    bytes_printf(out, "comparison_direction = #stablehlo<comparison_direction %s>",
                 NAMES[node->comparison]);
}

static void broadcast_attributes(Bytes *out, Tensor node) {
    put_array(out, "broadcast_dimensions", node->axes);
}

static void transpose_attributes(Bytes *out, Tensor node) {
    put_array(out, "permutation", node->axes);
}

static void reduce_attributes(Bytes *out, Tensor node) {
    put_array(out, "dimensions", node->axes);
}

/* A value for each axis: `on_axis` for that of the margins, and `elsewhere` for the rest. */
static Dims per_axis(Tensor node, int64_t on_axis, int64_t elsewhere) {
    Dims values = node->shape.dims;
    for (int axis = 0; axis < values.rank; axis++) {
        values.at[axis] = axis == node->margins.axis ? on_axis : elsewhere;
    }
    return values;
}

static void slice_attributes(Bytes *out, Tensor node) {
    Dims limits = node->shape.dims;
    limits.at[node->margins.axis] += node->margins.before;
    put_array(out, "start_indices", per_axis(node, node->margins.before, 0));
    put_array(out, ", limit_indices", limits);
    put_array(out, ", strides", per_axis(node, 1, 1));
}

static void pad_attributes(Bytes *out, Tensor node) {
    put_array(out, "edge_padding_low", per_axis(node, node->margins.before, 0));
    put_array(out, ", edge_padding_high", per_axis(node, node->margins.after, 0));
    put_array(out, ", interior_padding", per_axis(node, 0, 0));
}

static void gather_attributes(Bytes *out, Tensor node) {
    bytes_printf(out, "dimension_numbers = #stablehlo.gather<offset_dims = [1], "
                      "collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>");
    put_array(out, ", slice_sizes", DIMS(1, node->shape.dims.at[1]));
}

static void scatter_attributes(Bytes *out, Tensor node) {
    (void)node;
    bytes_printf(out, "scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], "
                      "inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], "
                      "index_vector_dim = 1>");
}

/* The axes, in `side`, of the letters that both operands have and the result keeps or drops. */
static void put_shared_axes(Bytes *out, const char *name, const DotLetters *letters,
                            const Letters *side, bool kept) {
    const char *separator = "";
    bytes_printf(out, "%s_dimensions = [", name);
    for (const char *letter = letters->a.text; *letter; letter++) {
        if (strchr(letters->b.text, *letter) &&
            (strchr(letters->result.text, *letter) != NULL) == kept) {
            bytes_printf(out, "%s%td", separator, strchr(side->text, *letter) - side->text);
            separator = ", ";
        }
    }
    bytes_printf(out, "]");
}

static void dot_attributes(Bytes *out, Tensor node) {
    const DotLetters *letters = &node->letters;
    bytes_printf(out, "dot_dimension_numbers = #stablehlo.dot<");
    put_shared_axes(out, "lhs_batching", letters, &letters->a, true);
    put_shared_axes(out, ", rhs_batching", letters, &letters->b, true);
    put_shared_axes(out, ", lhs_contracting", letters, &letters->a, false);
    put_shared_axes(out, ", rhs_contracting", letters, &letters->b, false);
    /* At the default precision a TPU would multiply f32 as bf16, and a GPU as TF32. */
    const char *precision = node->shape.dtype == DTYPE_F32 ? "HIGHEST" : "DEFAULT";
    bytes_printf(out, ">, precision_config = [#stablehlo<precision %s>, #stablehlo<precision %s>]",
                 precision, precision);
}

static void all_reduce_attributes(Bytes *out, Tensor node) {
    bytes_printf(out, "replica_groups = dense<[[0");
    for (int replica = 1; replica < node->graph->replicas; replica++) {
        bytes_printf(out, ", %d", replica);
    }
    bytes_printf(out, "]]> : tensor<1x%dxi64>", node->graph->replicas);
}

static void reduce_scatter_attributes(Bytes *out, Tensor node) {
    all_reduce_attributes(out, node);
    bytes_printf(out, ", scatter_dimension = %" PRId64 " : i64", node->axes.at[0]);
}

static void all_gather_attributes(Bytes *out, Tensor node) {
    all_reduce_attributes(out, node);
    bytes_printf(out, ", all_gather_dim = %" PRId64 " : i64", node->axes.at[0]);
}

typedef enum { FILL_NONE, FILL_ZERO, FILL_LOWEST } Fill;

static const char REPLACE[] = "";

typedef struct {
    const char *name;
    void (*attributes)(Bytes *out, Tensor node);
    const char *combiner;                 /* the operation in its region; REPLACE for none */
    Fill fill;                            /* a last, scalar operand */
    void (*put)(Bytes *out, Tensor node); /* instead of all that */
} Spelling;

static void put_top(Bytes *out, Tensor node);
static void put_own_part(Bytes *out, Tensor node);
static void put_part_at(Bytes *out, Tensor node);
static void put_first_operand(Bytes *out, Tensor node);

static const Spelling SPELLINGS[] = {
    [OP_CONSTANT] = {.name = "stablehlo.constant", constant_attributes},
    [OP_VECTOR] = {.name = "stablehlo.constant", vector_attributes},
    [OP_IOTA] = {.name = "stablehlo.iota", iota_attributes},
    [OP_NEGATE] = {.name = "stablehlo.negate"},
    [OP_EXP] = {.name = "stablehlo.exponential"},
    [OP_EXPM1] = {.name = "stablehlo.exponential_minus_one"},
    [OP_LOG] = {.name = "stablehlo.log"},
    [OP_TANH] = {.name = "stablehlo.tanh"},
    [OP_SINE] = {.name = "stablehlo.sine"},
    [OP_COSINE] = {.name = "stablehlo.cosine"},
    [OP_ERF] = {.name = "chlo.erf"},
    [OP_SQRT] = {.name = "stablehlo.sqrt"},
    [OP_RSQRT] = {.name = "stablehlo.rsqrt"},
    [OP_IS_FINITE] = {.name = "stablehlo.is_finite"},
    [OP_CONVERT] = {.name = "stablehlo.convert"},
    [OP_STOP_GRADIENT] = {.name = "stablehlo.convert"}, /* to its own type */
    [OP_BARRIER] = {.name = "stablehlo.optimization_barrier"},
    [OP_CHECKPOINT] = {.name = "stablehlo.convert"},
    [OP_ADD] = {.name = "stablehlo.add"},
    [OP_SUBTRACT] = {.name = "stablehlo.subtract"},
    [OP_MULTIPLY] = {.name = "stablehlo.multiply"},
    [OP_DIVIDE] = {.name = "stablehlo.divide"},
    [OP_MAXIMUM] = {.name = "stablehlo.maximum"},
    [OP_XOR] = {.name = "stablehlo.xor"},
    [OP_SHIFT_RIGHT] = {.name = "stablehlo.shift_right_logical"},
    [OP_COMPARE] = {.name = "stablehlo.compare", compare_attributes},
    [OP_SELECT] = {.name = "stablehlo.select"},
    [OP_BROADCAST] = {.name = "stablehlo.broadcast_in_dim", broadcast_attributes},
    [OP_RESHAPE] = {.name = "stablehlo.reshape"},
    [OP_TRANSPOSE] = {.name = "stablehlo.transpose", transpose_attributes},
    [OP_SLICE] = {.name = "stablehlo.slice", slice_attributes},
    [OP_PAD] = {.name = "stablehlo.pad", pad_attributes, NULL, FILL_ZERO},
    [OP_SLICE_AT] = {.put = put_part_at},
    [OP_UPDATE_AT] = {.put = put_part_at},
    [OP_SUM] = {.name = "stablehlo.reduce", reduce_attributes, "add", FILL_ZERO},
    [OP_MAX] = {.name = "stablehlo.reduce", reduce_attributes, "maximum", FILL_LOWEST},
    [OP_TAKE_ROWS] = {.name = "stablehlo.gather", gather_attributes},
    [OP_ADD_ROWS] = {.name = "stablehlo.scatter", scatter_attributes, "add"},
    [OP_SET_ROWS] = {.name = "stablehlo.scatter", scatter_attributes, REPLACE},
    [OP_TOP] = {.put = put_top},
    [OP_TOP_PLACES] = {.put = put_top},
    [OP_DOT] = {.name = "stablehlo.dot_general", dot_attributes},
    [OP_SUM_REPLICAS] = {.name = "stablehlo.all_reduce", all_reduce_attributes, "add"},
    [OP_OWN_PART] = {.put = put_own_part},
    [OP_SCATTER_SUM] = {.name = "stablehlo.reduce_scatter", reduce_scatter_attributes, "add"},
    [OP_GATHER_REPLICAS] = {.name = "stablehlo.all_gather", all_gather_attributes},
    [OP_WITH_GRADIENT] = {.put = put_first_operand},
    [OP_LOOP_START] = {.put = stablehlo_put_loop_start},
    [OP_LOOP_END] = {.put = stablehlo_put_loop_end},
    [OP_LOOP_VALUE] = {.put = stablehlo_put_loop_value},
};

static void put_region(Bytes *out, const char *combiner, const char *scalar) {
    bytes_printf(out, " ({\n  ^bb0(%%a: %s, %%b: %s):\n", scalar, scalar);
    if (combiner != REPLACE) {
        bytes_printf(out, "    %%c = \"stablehlo.%s\"(%%a, %%b) : (%s, %s) -> %s\n", combiner,
                     scalar, scalar, scalar);
    }
    bytes_printf(out, "    \"stablehlo.return\"(%%%c) : (%s) -> ()\n  })",
                 combiner == REPLACE ? 'b' : 'c', scalar);
}

/* The one operation with two results. The compiler merges the copies that each of them makes. */
static void put_top(Bytes *out, Tensor node) {
    Tensor x = node->operands[0];
    bytes_printf(out, node->op == OP_TOP ? "  %%v%zu, %%unused%zu" : "  %%unused%zu, %%v%zu",
                 node->id, node->id);
    bytes_printf(out, " = \"chlo.top_k\"(%%v%zu) {k = %" PRId64 " : i64} : (", x->id,
                 tensor_size(node, -1));
    stablehlo_put_type(out, x->shape);
    bytes_printf(out, ") -> (");
    stablehlo_put_type(out, (Shape){x->shape.dtype, node->shape.dims});
    bytes_printf(out, ", ");
    stablehlo_put_type(out, (Shape){DTYPE_I32, node->shape.dims});
    bytes_printf(out, ")\n");
}

/* A slice that starts at the replica's number times its size. */
static void put_own_part(Bytes *out, Tensor node) {
    static const char INDEX[] = "tensor<ui32>";
    size_t id = node->id;
    int64_t axis = node->axes.at[0];
    bytes_printf(out, "  %%replica%zu = \"stablehlo.replica_id\"() : () -> %s\n", id, INDEX);
    for (int i = 0; i < node->shape.dims.rank; i++) {
        bytes_printf(out, "  %%stride%zu_%d = \"stablehlo.constant\"() {", id, i);
        put_value(out, DTYPE_U32, i == axis ? (double)node->shape.dims.at[i] : 0);
        bytes_printf(out,
                     "} : () -> %s\n  %%start%zu_%d = \"stablehlo.multiply\"(%%replica%zu, "
                     "%%stride%zu_%d) : (%s, %s) -> %s\n",
                     INDEX, id, i, id, id, i, INDEX, INDEX, INDEX);
    }
    bytes_printf(out, "  %%v%zu = \"stablehlo.dynamic_slice\"(%%v%zu", id, node->operands[0]->id);
    for (int i = 0; i < node->shape.dims.rank; i++) {
        bytes_printf(out, ", %%start%zu_%d", id, i);
    }
    put_array(out, ") {slice_sizes", node->shape.dims);
    bytes_printf(out, "} : (");
    stablehlo_put_type(out, node->operands[0]->shape);
    for (int i = 0; i < node->shape.dims.rank; i++) {
        bytes_printf(out, ", %s", INDEX);
    }
    bytes_printf(out, ") -> ");
    stablehlo_put_type(out, node->shape);
    bytes_printf(out, "\n");
}

static void put_plain(Bytes *out, Tensor node) {
    const Spelling *spelling = &SPELLINGS[node->op];
    Bytes scalar = {0};
    stablehlo_put_type(&scalar, (Shape){node->shape.dtype, NO_DIMS});
    if (spelling->fill != FILL_NONE) {
        bytes_printf(out, "  %%fill%zu = \"stablehlo.constant\"() {", node->id);
        put_value(out, node->shape.dtype, spelling->fill == FILL_ZERO ? 0 : -INFINITY);
        bytes_printf(out, "} : () -> %s\n", bytes_text(&scalar));
    }
    bytes_printf(out, "  %%v%zu = \"%s\"(", node->id, spelling->name);
    for (int i = 0; i < MAX_OPERANDS && node->operands[i]; i++) {
        bytes_printf(out, "%s%%v%zu", i ? ", " : "", node->operands[i]->id);
    }
    bytes_printf(out, spelling->fill != FILL_NONE ? ", %%fill%zu)" : ")", node->id);
    if (spelling->combiner) {
        put_region(out, spelling->combiner, bytes_text(&scalar));
    }
    if (spelling->attributes) {
        bytes_printf(out, " {");
        spelling->attributes(out, node);
        bytes_printf(out, "}");
    }
    bytes_printf(out, " : (");
    for (int i = 0; i < MAX_OPERANDS && node->operands[i]; i++) {
        bytes_printf(out, "%s", i ? ", " : "");
        stablehlo_put_type(out, node->operands[i]->shape);
    }
    bytes_printf(out, spelling->fill != FILL_NONE ? ", %s) -> " : ") -> ", bytes_text(&scalar));
    stablehlo_put_type(out, node->shape);
    bytes_printf(out, "\n");
    out->failed |= scalar.failed;
    bytes_free(&scalar);
}

/* These take a start for every axis. Ours is the last operand, and the others are zero. */
static void put_part_at(Bytes *out, Tensor node) {
    bool slices = node->op == OP_SLICE_AT;
    int rank = node->shape.dims.rank;
    bytes_printf(out, "  %%zero%zu = \"stablehlo.constant\"() {", node->id);
    put_value(out, DTYPE_I32, 0);
    bytes_printf(out, "} : () -> tensor<i32>\n  %%v%zu = \"stablehlo.%s\"(", node->id,
                 slices ? "dynamic_slice" : "dynamic_update_slice");
    for (int i = 0; node->operands[i]; i++) {
        bytes_printf(out, "%s%%v%zu", i ? ", " : "", node->operands[i]->id);
    }
    for (int axis = 1; axis < rank; axis++) {
        bytes_printf(out, ", %%zero%zu", node->id);
    }
    bytes_printf(out, ")");
    if (slices) {
        put_array(out, " {slice_sizes", node->shape.dims);
        bytes_printf(out, "}");
    }
    for (int i = 0; node->operands[i]; i++) {
        bytes_printf(out, "%s", i ? ", " : " : (");
        stablehlo_put_type(out, node->operands[i]->shape);
    }
    for (int axis = 1; axis < rank; axis++) {
        bytes_printf(out, ", tensor<i32>");
    }
    bytes_printf(out, ") -> ");
    stablehlo_put_type(out, node->shape);
    bytes_printf(out, "\n");
}

static void put_first_operand(Bytes *out, Tensor node) {
    put_plain(out, &(Node){.graph = node->graph,
                           .id = node->id,
                           .op = OP_CONVERT,
                           .shape = node->shape,
                           .operands = {node->operands[0]}});
}

void stablehlo_put_operation(Bytes *out, Tensor node) {
    if (!stablehlo_put_kernel(out, node)) {
        (SPELLINGS[node->op].put ? SPELLINGS[node->op].put : put_plain)(out, node);
    }
}
