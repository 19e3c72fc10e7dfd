/* All ways to write a sum of squares, against the host's arithmetic. */
#include "base/random.h"
#include "optim/squares.h"
#include "support/execute.h"
#include "support/support.h"

enum { MOST = 401 };

static void check_sums(const Devices *devices, bool is_for_cpu, Instructions kernels, int height,
                       int width) {
    static float values[MOST * MOST];
    float weights[MOST];
    for (int i = 0; i < MOST; i++) {
        weights[i] = (float)(i % 5);
    }
    double rows[MOST] = {0};
    double weighted_rows[MOST] = {0};
    double columns[MOST] = {0};
    double all = 0;
    for (int i = 0; i < height * width; i++) {
        int row = i / width;
        int column = i % width;
        /* Small whole numbers, so that every order of summing is exact. */
        values[i] = (float)(random_bits(1, (uint64_t)i) % 9) - 4;
        double square = values[i] * values[i];
        rows[row] += square;
        weighted_rows[row] += square * (column % 5);
        columns[column] += square * (row % 5);
        all += square;
    }

    Error error;
    Graph *graph = graph_new(1, &error);
    graph_aim_at_cpu(graph, is_for_cpu);
    graph_use_kernels(graph, kernels);
    Tensor matrix = graph_input(graph, (Shape){DTYPE_F32, DIMS(height, width)});
    Tensor by_column = graph_input(graph, (Shape){DTYPE_F32, DIMS(width)});
    Tensor by_row = graph_input(graph, (Shape){DTYPE_F32, DIMS(height)});
    float found[4][MOST];
    Binding results[] = {{squares_of_rows(matrix, NULL), found[0]},
                         {squares_of_rows(matrix, by_column), found[1]},
                         {squares_of_columns(matrix, by_row), found[2]},
                         {squares_of_all(matrix), found[3]}};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        graph_output(results[i].tensor);
    }
    Program *program = compile_graph(devices, graph);
    execute(devices, program,
            (Binding[]){{matrix, values}, {by_column, weights}, {by_row, weights}}, 3, results,
            COUNT_OF(results));
    for (int row = 0; row < height; row++) {
        assert_near(found[0][row], rows[row], 0);
        assert_near(found[1][row], weighted_rows[row], 0);
    }
    for (int column = 0; column < width; column++) {
        assert_near(found[2][column], columns[column], 0);
    }
    assert_near(found[3][0], all, 0);
    program_free(program);
    graph_free(graph);
}

static void sums_are_exact_however_the_sizes_divide(void **state) {
    (void)state;
    Devices *devices = open_cpu(1);
    check_sums(devices, false, INSTRUCTIONS_NONE, 320, 260);
    check_sums(devices, true, INSTRUCTIONS_NONE, 320, 260);
    check_sums(devices, true, INSTRUCTIONS_NONE, 258, 320);
    check_sums(devices, true, INSTRUCTIONS_NONE, 257, 3);
    check_sums(devices, true, devices_kernels(devices), 399, 401);
    check_sums(devices, true, devices_kernels(devices), 257, 1);
    devices_close(devices);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sums_are_exact_however_the_sizes_divide)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
