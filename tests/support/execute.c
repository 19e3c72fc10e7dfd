#include "support/execute.h"

#include <stdlib.h>

#include "graph/stablehlo.h"
#include "support/support.h"

enum { MAX_BINDINGS = 4096 };

Devices *open_cpu(int count) {
    Error error;
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
    Devices *devices = devices_open((DeviceRequest){PLATFORM_CPU, NULL, count}, &error);
    assert_ok(devices, error);
    return devices;
}

ProgramSource source_of(const Graph *graph) {
    Error error;
    ProgramSource source = {{0}, graph_input_count(graph), graph_output_count(graph)};
    assert_ok(stablehlo_emit(graph, &source.text, &error), error);
    return source;
}

Program *compile_graph(const Devices *devices, const Graph *graph) {
    Error error;
    ProgramSource source = source_of(graph);
    Program *program = program_compile(devices, &source, (Listener){0}, &error);
    assert_ok(program, error);
    bytes_free(&source.text);
    return program;
}

void execute(const Devices *devices, const Program *program, const Binding *arguments,
             size_t argument_count, const Binding *results, size_t result_count) {
    Error error;
    Array *inputs[MAX_BINDINGS] = {0};
    Array *outputs[MAX_BINDINGS] = {0};
    require(argument_count <= MAX_BINDINGS && result_count <= MAX_BINDINGS);
    for (size_t i = 0; i < argument_count; i++) {
        inputs[i] =
            array_distribute(devices, tensor_shape(arguments[i].tensor), arguments[i].data, &error);
        assert_ok(inputs[i], error);
    }
    Launch *launch = program_start(program, inputs, outputs, &error);
    assert_ok(launch && launch_finish(launch, &error), error);
    for (size_t i = 0; i < result_count; i++) {
        Shape shape = tensor_shape(results[i].tensor);
        for (int device = 0; device < devices_count(devices); device++) {
            char *part = (char *)results[i].data + (size_t)device * shape_bytes(shape);
            assert_ok(array_read(outputs[i], device, shape, part, &error), error);
        }
    }
    arrays_free(inputs, argument_count);
    arrays_free(outputs, result_count);
}

void evaluate_once(Tensor value, void *data) {
    Devices *devices = open_cpu(1);
    graph_output(value);
    Program *program = compile_graph(devices, tensor_graph(value));
    execute(devices, program, NULL, 0, &(Binding){value, data}, 1);
    program_free(program);
    graph_free(tensor_graph(value));
    devices_close(devices);
}
