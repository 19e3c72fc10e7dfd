#include "graph/storing.h"

enum { LEAST_SOURCES = 3, LEAST_VALUES = 1 << 14 };

static void count_readers(const Graph *graph, Usage *usage) {
    for (size_t i = 0; i < graph_output_count(graph); i++) {
        usage[BYTES_ITEMS(&graph->outputs, Output)[i].value->id].readers++;
    }
    for (size_t id = graph_node_count(graph); id-- > 0;) {
        Tensor node = graph_node(graph, id);
        for (int i = 0; usage[id].readers > 0 && i < MAX_OPERANDS && node->operands[i]; i++) {
            usage[node->operands[i]->id].readers++;
        }
    }
}

static bool is_cheap(Op op) {
    return op == OP_NEGATE || op == OP_CONVERT || op == OP_CHECKPOINT || op == OP_ADD ||
           op == OP_SUBTRACT || op == OP_MULTIPLY || op == OP_MAXIMUM || op == OP_SELECT ||
           op == OP_RESHAPE || op == OP_SLICE || op == OP_PAD;
}

static unsigned count_sources(Tensor node, const Usage *usage) {
    if (node->op == OP_BROADCAST || !dtype_is_float(node->shape.dtype) ||
        dims_product(node->shape.dims) < LEAST_VALUES) {
        return 0;
    }
    if (!is_cheap(node->op)) {
        return 1;
    }
    unsigned sources = 0;
    for (int i = 0; i < MAX_OPERANDS && node->operands[i]; i++) {
        Usage operand = usage[node->operands[i]->id];
        sources += operand.is_stored ? 1 : operand.sources;
    }
    return sources;
}

void storing_choose(const Graph *graph, Usage *usage) {
    count_readers(graph, usage);
    for (size_t id = 0; id < graph_node_count(graph); id++) {
        Tensor node = graph_node(graph, id);
        usage[id].sources = count_sources(node, usage);
        usage[id].is_stored = graph_has_kernels(graph, node->shape.dtype) &&
                              usage[id].readers > 1 && usage[id].sources >= LEAST_SOURCES;
    }
}
