/* Runs graphs on CPU devices, with a compile cache in the test's scratch folder. */
#ifndef PACKTRAIN_TESTS_SUPPORT_EXECUTE_H
#define PACKTRAIN_TESTS_SUPPORT_EXECUTE_H

#include "device/program.h"
#include "graph/graph.h"

Devices *open_cpu(int count);

/* The caller frees the text. */
ProgramSource source_of(const Graph *graph);
Program *compile_graph(const Devices *devices, const Graph *graph);

/* Host memory for one of a graph's arguments or results: a part for each device in turn. */
typedef struct {
    Tensor tensor;
    void *data;
} Binding;

void execute(const Devices *devices, const Program *program, const Binding *arguments,
             size_t argument_count, const Binding *results, size_t result_count);

/* Compiles a graph without arguments whose only result is `value`, runs it, and frees it. */
void evaluate_once(Tensor value, void *data);

#endif
