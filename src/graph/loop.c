/* The builder of loops. */
#include "graph/node.h"

enum { FIRST_CARRIED = 2 }; /* among the operands of a loop's start or end */

static Tensor loop_value(Tensor of, int place, Shape shape) {
    return node_add((Node){.op = OP_LOOP_VALUE, .shape = shape, .operands = {of}, .place = place});
}

/* Adds the start or the end with the carried values as operands, and replaces them by its own. */
static Tensor pass_through(Node node, Tensor *carried, size_t count) {
    for (size_t i = 0, next = FIRST_CARRIED; i < count; i++) {
        if (carried[i]) {
            node.operands[next++] = carried[i];
        }
    }
    node.shape.dtype = DTYPE_F32; /* so that a gradient is refused here, and not lost */
    Tensor added = node_add(node);
    int place = 0;
    for (size_t i = 0; i < count; i++) {
        if (carried[i]) {
            carried[i] = loop_value(added, ++place, carried[i]->shape);
        }
    }
    return added;
}

static bool same_shape(Tensor a, Tensor b) {
    return a && b ? a->shape.dtype == b->shape.dtype && dims_equal(a->shape.dims, b->shape.dims)
                  : a == b;
}

void tensor_loop(Tensor first, Tensor end, LoopBody *body, const void *context, Tensor *carried,
                 size_t count) {
    if (!node_is_index(first) || !node_is_index(end) || count > MAX_OPERANDS - FIRST_CARRIED) {
        graph_fail(first->graph, "a loop needs two i32 scalars, and carries at most %d values",
                   MAX_OPERANDS - FIRST_CARRIED);
        return;
    }
    Tensor start =
        pass_through((Node){.op = OP_LOOP_START, .operands = {end, first}}, carried, count);
    Tensor index = loop_value(start, 0, first->shape);
    body(context, index, carried);
    Tensor stop = pass_through(
        (Node){.op = OP_LOOP_END, .operands = {start, tensor_plus(index, 1)}}, carried, count);
    for (int i = FIRST_CARRIED; i < MAX_OPERANDS; i++) {
        if (!same_shape(start->operands[i], stop->operands[i])) {
            graph_fail(first->graph, "a loop's body changed the shape of a carried value");
        }
    }
}
