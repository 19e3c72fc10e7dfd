/* The module and its function. */
#include "graph/stablehlo.h"

#include <stdlib.h>

#include "graph/stablehlo_kernel.h"
#include "graph/stablehlo_operation.h"
#include "graph/storing.h"

static void put_arguments(Bytes *out, const Graph *graph) {
    const Output *outputs = BYTES_ITEMS(&graph->outputs, Output);
    const char *separator = "";
    for (size_t id = 0; id < graph_node_count(graph); id++) {
        Tensor node = graph_node(graph, id);
        if (node->op != OP_INPUT) {
            continue;
        }
        bytes_printf(out, "%s\n  %%v%zu: ", separator, id);
        stablehlo_put_type(out, node->shape);
        for (size_t i = 0; i < graph_output_count(graph); i++) {
            if (outputs[i].donor == node) {
                bytes_printf(out, " {tf.aliasing_output = %zu : i32}", i);
            }
        }
        separator = ",";
    }
}

static void put_result_types(Bytes *out, const Graph *graph) {
    for (size_t i = 0; i < graph_output_count(graph); i++) {
        bytes_printf(out, "%s", i ? ", " : "");
        stablehlo_put_type(out, BYTES_ITEMS(&graph->outputs, Output)[i].value->shape);
    }
}

/* Writes the nodes that the results depend on, and the return. */
static void put_body(Bytes *out, const Graph *graph, Usage *usage) {
    const Output *outputs = BYTES_ITEMS(&graph->outputs, Output);
    storing_choose(graph, usage);
    for (size_t id = 0; id < graph_node_count(graph); id++) {
        Tensor node = graph_node(graph, id);
        if (usage[id].is_stored) {
            stablehlo_put_stored(out, node);
        } else if (usage[id].readers > 0 && node->op != OP_INPUT) {
            stablehlo_put_operation(out, node);
        }
    }
    bytes_printf(out, "  \"func.return\"(");
    for (size_t i = 0; i < graph_output_count(graph); i++) {
        bytes_printf(out, "%s%%v%zu", i ? ", " : "", outputs[i].value->id);
    }
    bytes_printf(out, ") : (");
    put_result_types(out, graph);
    bytes_printf(out, ") -> ()\n");
}

bool stablehlo_emit(const Graph *graph, Bytes *text, Error *error) {
    if (!graph_check(graph, error)) {
        return false;
    }
    Usage *usage = calloc(graph_node_count(graph) + 1, sizeof *usage);
    if (!usage) {
        return FAIL_MEMORY(error);
    }
    bytes_printf(text,
                 "module @packtrain attributes {mhlo.num_partitions = 1 : i32, "
                 "mhlo.num_replicas = %d : i32} {\nfunc.func @main(",
                 graph->replicas);
    put_arguments(text, graph);
    bytes_printf(text, ") -> (");
    put_result_types(text, graph);
    bytes_printf(text, ") {\n");
    put_body(text, graph, usage);
    bytes_printf(text, "}\n}\n");
    free(usage);
    return text->failed ? FAIL_MEMORY(error) : true;
}
