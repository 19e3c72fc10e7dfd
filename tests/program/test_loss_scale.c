/* One step of the loss scale's rule, from each kind of state. */
#include <math.h>

#include "program/loss_scale.h"
#include "support/execute.h"
#include "support/support.h"

static void it_halves_at_an_overflow_and_doubles_after_2000_good_updates(void **state) {
    (void)state;
    static const struct {
        float before[SCALE_STATE_COUNT], norm, after[SCALE_STATE_COUNT];
    } CASES[] = {
        {{0, 0}, 1, {16384, 1}},
        {{0, 0}, INFINITY, {8192, 0}},
        {{64, 1998}, 1, {64, 1999}},
        {{64, 1999}, 1, {128, 0}},
        {{64, 1999}, NAN, {32, 0}},
        {{1, 5}, NAN, {1, 0}},
        {{0x1p24F, 1999}, 1, {0x1p24F, 0}},
    };
    Error error;
    Graph *graph = graph_new(1, &error);
    float values[SCALE_STATE_COUNT + 1];
    Tensor tensors[SCALE_STATE_COUNT + 1];
    Binding arguments[SCALE_STATE_COUNT + 1];
    for (size_t i = 0; i < COUNT_OF(arguments); i++) {
        tensors[i] = graph_input(graph, (Shape){DTYPE_F32, NO_DIMS});
        arguments[i] = (Binding){tensors[i], &values[i]};
    }
    loss_scale_advance(tensors, tensors[SCALE_STATE_COUNT]);
    Binding results[SCALE_STATE_COUNT];
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        graph_output(tensors[i]);
        results[i] = (Binding){tensors[i], &values[i]};
    }
    Devices *devices = open_cpu(1);
    Program *program = compile_graph(devices, graph);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        values[SCALE_VALUE] = CASES[i].before[SCALE_VALUE];
        values[SCALE_GOOD_UPDATES] = CASES[i].before[SCALE_GOOD_UPDATES];
        values[SCALE_STATE_COUNT] = CASES[i].norm;
        execute(devices, program, arguments, COUNT_OF(arguments), results, COUNT_OF(results));
        assert_memory_equal(values, CASES[i].after, sizeof CASES[i].after);
    }
    program_free(program);
    devices_close(devices);
    graph_free(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_halves_at_an_overflow_and_doubles_after_2000_good_updates)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
