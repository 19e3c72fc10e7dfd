/* What lasts from one run of a CPU program to the next: its working memory and the busy time. */
#include <unistd.h>

#include "base/clock.h"
#include "device/scratch.h"
#include "support/execute.h"
#include "support/support.h"

enum { SIDE = 4096, TABLE_BYTES = SIDE * SIDE * 4 };

typedef struct {
    Devices *devices;
    Graph *graph;
    Program *program;
    Tensor x, largest;
} Table;

/* The largest entry of a multiplication table, which the barrier has stored first. */
static int open_table(void **state) {
    static Table table;
    Error error;
    table.devices = open_cpu(1);
    table.graph = graph_new(1, &error);
    table.x = graph_input(table.graph, (Shape){DTYPE_F32, {1, {SIDE}}});
    Tensor products = tensor_multiply(tensor_reshape(table.x, DIMS(SIDE, 1)), table.x);
    table.largest = tensor_max(tensor_barrier(products), DIMS(0, 1));
    graph_output(table.largest);
    table.program = compile_graph(table.devices, table.graph);
    *state = &table;
    return 0;
}

static int close_table(void **state) {
    Table *table = *state;
    program_free(table->program);
    graph_free(table->graph);
    devices_close(table->devices);
    return 0;
}

static float largest_with(const Table *table, size_t place, float value) {
    float x[SIDE] = {0};
    x[place] = value;
    float largest = -1;
    execute(table->devices, table->program, &(Binding){table->x, x}, 1,
            &(Binding){table->largest, &largest}, 1);
    return largest;
}

static void working_memory_is_kept_and_leaves_no_trace(void **state) {
    for (size_t run = 0; run < 4; run++) {
        assert_near(largest_with(*state, run, (float)(9 - run)), (double)((9 - run) * (9 - run)),
                    0);
    }
    /* The plugin may let go of it a moment after the results are there. */
    size_t kept = 0;
    for (int tries = 0; kept == 0 && tries < 1000; tries++) {
        usleep(10000);
        kept = scratch_release();
    }
    assert_in_range(kept, TABLE_BYTES, 2 * TABLE_BYTES);
    assert_near(largest_with(*state, 7, 3), 9, 0);
}

static void devices_are_busy_only_while_they_have_a_program(void **state) {
    const Table *table = *state;
    double before = devices_busy_seconds(table->devices);
    double start = clock_seconds();
    largest_with(table, 0, 1);
    double after = devices_busy_seconds(table->devices);
    require(after > before && after - before <= clock_seconds() - start);
    usleep(10000);
    assert_near(devices_busy_seconds(table->devices), after, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(working_memory_is_kept_and_leaves_no_trace),
        cmocka_unit_test(devices_are_busy_only_while_they_have_a_program),
    };
    return cmocka_run_group_tests(tests, open_table, close_table);
}
