/* Sums and maxima in a program with kernels, against the host's arithmetic. */
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "support/execute.h"
#include "support/support.h"

static void check_reductions(const Devices *devices, size_t outer, size_t length, size_t inner) {
    size_t count = outer * 3 * length * inner;
    float *values = malloc((count + 2 * outer * inner) * sizeof *values);
    require(values);
    float *sums = values + count;
    float *maxima = sums + outer * inner;
    for (size_t i = 0; i < count; i++) { /* whole, so that sums are exact, and below zero */
        values[i] = -1 - (float)(random_bits(length, i) % 2000);
    }
    values[count - 2 * inner] = NAN;

    Error error;
    Graph *graph = graph_new(1, &error);
    graph_use_kernels(graph, devices_kernels(devices));
    Tensor x = graph_input(
        graph, (Shape){DTYPE_F32, DIMS((int64_t)outer, 3, (int64_t)length, (int64_t)inner)});
    Binding results[] = {{tensor_sum(x, DIMS(1, 2)), sums}, {tensor_max(x, DIMS(1, 2)), maxima}};
    graph_output(results[0].tensor);
    graph_output(results[1].tensor);
    Program *program = compile_graph(devices, graph);
    execute(devices, program, &(Binding){x, values}, 1, results, 2);
    for (size_t i = 0; i < outer * inner; i++) {
        float sum = 0;
        float maximum = -INFINITY;
        for (size_t k = 0; k < 3 * length; k++) {
            float value = values[(i / inner * 3 * length + k) * inner + i % inner];
            sum += value;
            maximum = fmaxf(maximum, value);
        }
        require(isnan(sum) ? isnan(sums[i]) && isnan(maxima[i])
                           : sums[i] == sum && maxima[i] == maximum);
    }
    program_free(program);
    graph_free(graph);
    free(values);
}

static void rows_and_columns_of_odd_sizes(void **state) {
    (void)state;
    Devices *devices = open_cpu(1);
    bool has_kernels = devices_kernels(devices) != INSTRUCTIONS_NONE;
    static const size_t SIZES[][3] = {{5, 11, 1}, {150, 701, 1}, {3, 43, 791}, {2, 64, 7}};
    for (size_t i = 0; has_kernels && i < COUNT_OF(SIZES); i++) {
        check_reductions(devices, SIZES[i][0], SIZES[i][1], SIZES[i][2]);
    }
    devices_close(devices);
    if (!has_kernels) {
        skip();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_and_columns_of_odd_sizes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
