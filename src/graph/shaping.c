/* Builders of the operations that move, drop or repeat elements. */
#include "graph/node.h"

Dims axes_range(int first, int end) {
    Dims axes = NO_DIMS;
    for (int axis = first; axis < end; axis++) {
        axes.at[axes.rank++] = axis;
    }
    return axes;
}

bool axes_contain(Dims axes, int64_t axis) {
    for (int i = 0; i < axes.rank; i++) {
        if (axes.at[i] == axis) {
            return true;
        }
    }
    return false;
}

static bool axes_rise_below(Dims axes, int rank) {
    for (int i = 0; i < axes.rank; i++) {
        if (axes.at[i] >= rank || axes.at[i] <= (i > 0 ? axes.at[i - 1] : -1)) {
            return false;
        }
    }
    return true;
}

static Tensor misfit(const char *verb, Tensor x, Dims with) {
    return graph_fail(x->graph, "cannot %s %s with %s", verb, dims_text(x->shape.dims).text,
                      dims_text(with).text);
}

static Tensor rearranged(Op op, Tensor x, Dims dims, Dims axes) {
    return node_add(
        (Node){.op = op, .shape = {x->shape.dtype, dims}, .operands = {x}, .axes = axes});
}

Tensor tensor_broadcast(Tensor x, Dims dims, Dims axes) {
    Dims from = x->shape.dims;
    bool fits = axes.rank == from.rank && axes_rise_below(axes, dims.rank);
    for (int i = 0; fits && i < from.rank; i++) {
        fits = from.at[i] == 1 || from.at[i] == dims.at[axes.at[i]];
    }
    if (!fits) {
        return misfit("broadcast", x, dims);
    }
    return dims_equal(from, dims) ? x : rearranged(OP_BROADCAST, x, dims, axes);
}

Tensor tensor_reshape(Tensor x, Dims dims) {
    if (dims_product(dims) != dims_product(x->shape.dims)) {
        return misfit("reshape", x, dims);
    }
    return dims_equal(x->shape.dims, dims) ? x : rearranged(OP_RESHAPE, x, dims, NO_DIMS);
}

Tensor tensor_transpose(Tensor x, Dims order) {
    Dims dims = x->shape.dims;
    bool fits = order.rank == dims.rank;
    for (int axis = 0; fits && axis < dims.rank; axis++) {
        fits = axes_contain(order, axis);
    }
    if (!fits) {
        return misfit("transpose", x, order);
    }
    for (int axis = 0; axis < dims.rank; axis++) {
        dims.at[axis] = x->shape.dims.at[order.at[axis]];
    }
    return axes_rise_below(order, dims.rank) ? x : rearranged(OP_TRANSPOSE, x, dims, order);
}

static Tensor resized(Op op, Tensor x, Margins margins, int64_t size) {
    Shape shape = x->shape;
    if (margins.axis < 0 || margins.axis >= shape.dims.rank || margins.before < 0 ||
        margins.after < 0 || size <= 0) {
        return misfit(op == OP_SLICE ? "slice" : "pad", x,
                      DIMS(margins.axis, margins.before, margins.after));
    }
    shape.dims.at[margins.axis] = size;
    return node_add((Node){.op = op, .shape = shape, .operands = {x}, .margins = margins});
}

Tensor tensor_slice(Tensor x, int axis, int64_t start, int64_t end) {
    return resized(OP_SLICE, x, (Margins){axis, start, tensor_size(x, axis) - end}, end - start);
}

Tensor tensor_pad(Tensor x, int axis, int64_t before, int64_t after) {
    int64_t size = before + tensor_size(x, axis) + after;
    return resized(OP_PAD, x, (Margins){axis, before, after}, size);
}

bool node_is_index(Tensor x) {
    return x->shape.dtype == DTYPE_I32 && x->shape.dims.rank == 0;
}

Tensor tensor_slice_at(Tensor x, Tensor start, int64_t size) {
    if (!node_is_index(start) || size <= 0 || size > tensor_size(x, 0)) {
        return misfit("slice", x, DIMS(size));
    }
    Shape shape = x->shape;
    shape.dims.at[0] = size;
    return node_add((Node){.op = OP_SLICE_AT, .shape = shape, .operands = {x, start}});
}

Tensor tensor_update_at(Tensor x, Tensor start, Tensor part) {
    Dims widened = part->shape.dims;
    widened.at[0] = tensor_size(x, 0);
    if (!node_is_index(start) || part->shape.dtype != x->shape.dtype ||
        !dims_equal(widened, x->shape.dims) || tensor_size(part, 0) > widened.at[0]) {
        return misfit("update", x, part->shape.dims);
    }
    return node_add((Node){.op = OP_UPDATE_AT, .shape = x->shape, .operands = {x, part, start}});
}

static Tensor reduced(Op op, Tensor x, Dims axes) {
    if (!axes_rise_below(axes, x->shape.dims.rank) || !dtype_is_float(x->shape.dtype)) {
        return misfit("reduce", x, axes);
    }
    Dims kept = NO_DIMS;
    for (int axis = 0; axis < x->shape.dims.rank; axis++) {
        if (!axes_contain(axes, axis)) {
            kept.at[kept.rank++] = x->shape.dims.at[axis];
        }
    }
    return axes.rank == 0 ? x : rearranged(op, x, kept, axes);
}

Tensor tensor_sum(Tensor x, Dims axes) {
    return reduced(OP_SUM, x, axes);
}

Tensor tensor_max(Tensor x, Dims axes) {
    return reduced(OP_MAX, x, axes);
}

Tensor tensor_sum_all(Tensor x) {
    return tensor_sum(x, axes_range(0, x->shape.dims.rank));
}

static bool indexes_rows(Tensor rows, Tensor table) {
    return table->shape.dims.rank == 2 && rows->shape.dims.rank == 1 &&
           rows->shape.dtype == DTYPE_I32;
}

Tensor tensor_take_rows(Tensor table, Tensor rows) {
    if (!indexes_rows(rows, table)) {
        return misfit("index", table, rows->shape.dims);
    }
    Shape shape = {table->shape.dtype, DIMS(tensor_size(rows, 0), tensor_size(table, 1))};
    return node_add((Node){.op = OP_TAKE_ROWS, .shape = shape, .operands = {table, rows}});
}

static Tensor with_rows(Op op, Tensor table, Tensor rows, Tensor values) {
    if (!indexes_rows(rows, table) || values->shape.dtype != table->shape.dtype ||
        !dims_equal(values->shape.dims, DIMS(tensor_size(rows, 0), tensor_size(table, 1)))) {
        return misfit(op == OP_ADD_ROWS ? "add to rows of" : "set rows of", table,
                      values->shape.dims);
    }
    return node_add((Node){.op = op, .shape = table->shape, .operands = {table, rows, values}});
}

Tensor tensor_add_rows(Tensor table, Tensor rows, Tensor values) {
    return with_rows(OP_ADD_ROWS, table, rows, values);
}

Tensor tensor_set_rows(Tensor table, Tensor rows, Tensor values) {
    return with_rows(OP_SET_ROWS, table, rows, values);
}

static Tensor topmost(Op op, Tensor x, int64_t count) {
    Shape shape = {op == OP_TOP ? x->shape.dtype : DTYPE_I32, x->shape.dims};
    if (shape.dims.rank == 0 || count <= 0 || count > tensor_size(x, -1)) {
        return misfit("take the top of", x, DIMS(count));
    }
    shape.dims.at[shape.dims.rank - 1] = count;
    return node_add((Node){.op = op, .shape = shape, .operands = {x}});
}

Tensor tensor_top(Tensor x, int64_t count) {
    return topmost(OP_TOP, x, count);
}

Tensor tensor_top_places(Tensor x, int64_t count) {
    return topmost(OP_TOP_PLACES, x, count);
}
