/* Owns the nodes, the arguments and results, and the first error. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/node.h"

Graph *graph_new(int replicas, Error *error) {
    Graph *graph = calloc(1, sizeof *graph);
    if (!graph) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    graph->replicas = replicas;
    graph->placeholder.graph = graph;
    return graph;
}

void graph_free(Graph *graph) {
    if (graph) {
        arena_free(&graph->arena);
        bytes_free(&graph->nodes);
        bytes_free(&graph->outputs);
        free(graph);
    }
}

void graph_aim_at_cpu(Graph *graph, bool is_for_cpu) {
    graph->is_for_cpu = is_for_cpu;
}

bool graph_is_for_cpu(const Graph *graph) {
    return graph->is_for_cpu;
}

void graph_use_kernels(Graph *graph, Instructions kernels) {
    graph->kernels = kernels;
}

bool graph_has_kernels(const Graph *graph, DType dtype) {
    return instructions_compute_in(graph->kernels, dtype);
}

bool graph_check(const Graph *graph, Error *error) {
    if (graph->error.kind != ERROR_NONE) {
        return FAIL_RUN(error, "cannot build the program: %s", graph->error.message);
    }
    return graph->outputs.failed ? FAIL_MEMORY(error) : true;
}

Tensor graph_fail(Graph *graph, const char *format, ...) {
    if (graph->error.kind == ERROR_NONE) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(graph->error.message, sizeof graph->error.message, format, arguments);
        va_end(arguments);
        graph->error.kind = ERROR_RUN;
    }
    return &graph->placeholder;
}

Tensor *graph_tensors(Graph *graph, size_t count) {
    Tensor *tensors = arena_alloc(&graph->arena, count + 1, sizeof *tensors);
    if (!tensors) {
        graph_fail(graph, "out of memory");
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        tensors[i] = &graph->placeholder;
    }
    return tensors;
}

Tensor node_add(Node node) {
    Graph *graph = node.operands[0] ? node.operands[0]->graph : node.graph;
    for (int i = 0; i < MAX_OPERANDS && node.operands[i]; i++) {
        if (node.operands[i]->graph != graph) {
            return graph_fail(graph, "an operand belongs to another graph");
        }
    }
    if (graph->error.kind != ERROR_NONE) {
        return &graph->placeholder;
    }
    Node *added = arena_alloc(&graph->arena, 1, sizeof *added);
    if (!added) {
        return graph_fail(graph, "out of memory");
    }
    *added = node;
    added->graph = graph;
    added->id = graph_node_count(graph);
    BYTES_PUSH(&graph->nodes, Tensor, added);
    return graph->nodes.failed ? graph_fail(graph, "out of memory") : added;
}

size_t graph_node_count(const Graph *graph) {
    return BYTES_COUNT(&graph->nodes, Tensor);
}

Tensor graph_node(const Graph *graph, size_t id) {
    return BYTES_ITEMS(&graph->nodes, Tensor)[id];
}

Tensor graph_input(Graph *graph, Shape shape) {
    graph->input_count++;
    return node_add((Node){.graph = graph, .op = OP_INPUT, .shape = shape});
}

void graph_output(Tensor value) {
    Output output = {value, NULL};
    BYTES_PUSH(&value->graph->outputs, Output, output);
}

void graph_output_in_place(Tensor value, Tensor donor) {
    if (donor->op != OP_INPUT || donor->shape.dtype != value->shape.dtype ||
        !dims_equal(donor->shape.dims, value->shape.dims)) {
        graph_fail(value->graph, "a result can replace only an argument of its own shape");
    }
    Output output = {value, donor};
    BYTES_PUSH(&value->graph->outputs, Output, output);
}

size_t graph_input_count(const Graph *graph) {
    return graph->input_count;
}

size_t graph_output_count(const Graph *graph) {
    return BYTES_COUNT(&graph->outputs, Output);
}

Tensor graph_constant(Graph *graph, DType dtype, double value) {
    /* The compiler rounds to the narrow float types, so the emitter need not. */
    Shape shape = {dtype_is_float(dtype) ? DTYPE_F32 : dtype, NO_DIMS};
    Tensor wide =
        node_add((Node){.graph = graph, .op = OP_CONSTANT, .shape = shape, .value = value});
    return tensor_convert(wide, dtype);
}

Tensor graph_vector(Graph *graph, DType dtype, const double *values, int64_t count) {
    double *copy = arena_alloc(&graph->arena, (size_t)count, sizeof *copy);
    if (!copy) {
        return graph_fail(graph, "out of memory");
    }
    memcpy(copy, values, (size_t)count * sizeof *copy);
    Shape shape = {dtype_is_float(dtype) ? DTYPE_F32 : dtype, DIMS(count)};
    return tensor_convert(
        node_add((Node){.graph = graph, .op = OP_VECTOR, .shape = shape, .values = copy}), dtype);
}

Tensor graph_zeros(Graph *graph, Shape shape) {
    return tensor_broadcast(graph_constant(graph, shape.dtype, 0), shape.dims, NO_DIMS);
}

Tensor graph_iota(Graph *graph, DType dtype, int64_t count) {
    return node_add((Node){.graph = graph, .op = OP_IOTA, .shape = {dtype, DIMS(count)}});
}

Graph *tensor_graph(Tensor x) {
    return x->graph;
}

Shape tensor_shape(Tensor x) {
    return x->shape;
}

int64_t tensor_size(Tensor x, int axis) {
    Dims dims = x->shape.dims;
    if (axis < -dims.rank || axis >= dims.rank) {
        graph_fail(x->graph, "%s has no axis %d", dims_text(dims).text, axis);
        return 1;
    }
    return dims.at[axis < 0 ? axis + dims.rank : axis];
}
