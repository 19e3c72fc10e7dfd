/* Builders of the operations that involve all replicas. With one, they are nothing. */
#include "graph/node.h"

Tensor tensor_sum_replicas(Tensor x) {
    return x->graph->replicas == 1
               ? x
               : node_add((Node){.op = OP_SUM_REPLICAS, .shape = x->shape, .operands = {x}});
}

static Tensor along(Op op, Tensor x, int axis) {
    int replicas = x->graph->replicas;
    Shape shape = x->shape;
    bool joins = op == OP_GATHER_REPLICAS;
    if (axis < 0 || axis >= shape.dims.rank || (!joins && shape.dims.at[axis] % replicas != 0)) {
        return graph_fail(x->graph, "axis %d of %s does not suit %d replicas", axis,
                          dims_text(shape.dims).text, replicas);
    }
    shape.dims.at[axis] = joins ? shape.dims.at[axis] * replicas : shape.dims.at[axis] / replicas;
    return replicas == 1
               ? x
               : node_add((Node){.op = op, .shape = shape, .operands = {x}, .axes = DIMS(axis)});
}

Tensor tensor_own_part(Tensor x, int axis) {
    return along(OP_OWN_PART, x, axis);
}

Tensor tensor_scatter_sum(Tensor x, int axis) {
    return along(OP_SCATTER_SUM, x, axis);
}

Tensor tensor_gather_replicas(Tensor x, int axis) {
    return along(OP_GATHER_REPLICAS, x, axis);
}
