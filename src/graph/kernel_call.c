/* Calls of the CPU kernels that a formula's author asks for by name. */
#include <string.h>

#include "graph/node.h"

void tensor_kernel(const char *name, const char *settings, const Tensor *operands, int count,
                   const Dims *dims, Tensor *results, int result_count) {
    Graph *graph = operands[0]->graph;
    Shape *shapes = arena_alloc(&graph->arena, (size_t)result_count, sizeof *shapes);
    char *copy = arena_alloc(&graph->arena, strlen(settings) + 1, 1);
    if (!shapes || !copy || count > MAX_OPERANDS || !graph_has_kernels(graph, DTYPE_F32)) {
        for (int i = 0; i < result_count; i++) {
            results[i] = graph_fail(graph, "the kernel %s cannot be called", name);
        }
        return;
    }
    memcpy(copy, settings, strlen(settings) + 1);
    Node node = {.op = OP_KERNEL, .kernel = {name, copy, shapes, result_count, !dims}};
    memcpy(node.operands, operands, (size_t)count * sizeof *operands);
    Tensor call = node_add(node);
    for (int i = 0; i < result_count; i++) {
        shapes[i] = (Shape){DTYPE_F32, dims ? dims[i] : operands[i]->shape.dims};
        results[i] = node_add((Node){
            .op = OP_KERNEL_RESULT, .shape = shapes[i], .operands = {call}, .axes = DIMS(i)});
    }
}
