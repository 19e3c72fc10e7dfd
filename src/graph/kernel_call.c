/* Calls of the CPU kernels that a formula's author asks for by name. */
#include "graph/node.h"

static Node call_node(KernelUse use, const Tensor *operands, int count, Shape shape) {
    Node node = {.op = OP_KERNEL, .shape = shape, .kernel = use};
    for (int i = 0; i < count && i < MAX_OPERANDS; i++) {
        node.operands[i] = operands[i];
    }
    if (count > MAX_OPERANDS || !graph_has_kernels(operands[0]->graph)) {
        graph_fail(operands[0]->graph, "the kernel %s cannot be called", use.name);
    }
    return node;
}

Tensor tensor_kernel(const char *name, const char *settings, const Tensor *operands, int count,
                     Dims dims) {
    return node_add(call_node((KernelUse){.name = name, .settings = settings}, operands, count,
                              (Shape){DTYPE_F32, dims}));
}

void tensor_kernel_in_place(const char *name, Tensor *operands, int count, int changed) {
    Tensor call = node_add(call_node((KernelUse){.name = name, .settings = "", .changed = changed},
                                     operands, count, operands[0]->shape));
    for (int i = 0; i < changed; i++) {
        operands[i] = node_add((Node){.op = OP_KERNEL_RESULT,
                                      .shape = operands[i]->shape,
                                      .operands = {call},
                                      .axes = DIMS(i)});
    }
}
