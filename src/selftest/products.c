/* The speed of a chain of matrix products, whose result is known exactly. */
#include <stdlib.h>

#include "base/clock.h"
#include "selftest/selftest.h"

/* The large size fills an accelerator, and would keep a CPU busy for minutes. */
typedef struct {
    size_t size;
    size_t runs;
} Trial;

static const Trial SMALL = {768, 3};
static const Trial LARGE = {4096, 48};
static const double ACCELERATOR_FLOPS = 5e11; /* at least, even in the small trial */

/* Each product moves every row one column to the left, wrapping round. */
static double element(size_t size, size_t row, size_t column, size_t products) {
    return (double)((row * 3 + (column + products) % size * 7) % 251) - 125;
}

static Program *compile(const Devices *devices, Shape shape, Error *error) {
    Graph *graph = graph_new(devices_count(devices), error);
    if (!graph) {
        return NULL;
    }
    Tensor x = graph_input(graph, shape);
    graph_output_in_place(tensor_einsum("ti,oi->to", x, graph_input(graph, shape)), x);
    return selftest_compile(devices, graph, error);
}

static bool upload(const Devices *devices, Shape shape, void *data, Array *arrays[2],
                   Error *error) {
    size_t size = (size_t)shape.dims.at[0];
    for (int which = 0; which < 2; which++) {
        for (size_t i = 0; i < size * size; i++) {
            selftest_store(shape.dtype, data, i,
                           which == 0 ? element(size, i / size, i % size, 0)
                                      : i % size == (i / size + 1) % size);
        }
        arrays[which] = array_replicate(devices, shape, data, error);
        if (!arrays[which]) {
            return false;
        }
    }
    return true;
}

/* As in training, the next run is queued while one is under way. */
static bool multiply(const Program *program, Array *arrays[2], size_t runs, Error *error) {
    Launch *previous = NULL;
    bool ok = true;
    for (size_t run = 0; ok && run < runs; run++) {
        Array *result = NULL;
        Launch *launch = program_start(program, arrays, &result, error);
        ok = launch_finish(previous, launch ? error : NULL) && launch;
        previous = launch;
        array_free(arrays[0]);
        arrays[0] = result;
    }
    return launch_finish(previous, ok ? error : NULL) && ok;
}

static bool verify(const Devices *devices, const Array *array, Shape shape, void *data,
                   size_t products, Error *error) {
    size_t size = (size_t)shape.dims.at[0];
    for (int device = 0; device < devices_own_count(devices); device++) {
        if (!array_read(array, device, shape, data, error)) {
            return false;
        }
        for (size_t i = 0; i < size * size; i++) {
            double value = selftest_load(shape.dtype, data, i);
            double expected = element(size, i / size, i % size, products);
            if (value != expected) {
                return FAIL_RUN(error, "element %zu of %s on device %d is %g instead of %g", i,
                                dims_text(shape.dims).text, devices_first_own(devices) + device,
                                value, expected);
            }
        }
    }
    return true;
}

static bool measure(const Devices *devices, DType dtype, Trial trial, double *flops, Error *error) {
    Shape shape = {dtype, DIMS((int64_t)trial.size, (int64_t)trial.size)};
    Array *arrays[2] = {0};
    void *data = malloc(shape_bytes(shape));
    Program *program = data || FAIL_MEMORY(error) ? compile(devices, shape, error) : NULL;
    /* The first run also loads the program. */
    bool ok = program && upload(devices, shape, data, arrays, error) &&
              multiply(program, arrays, 1, error);
    double start = clock_seconds();
    ok = ok && multiply(program, arrays, trial.runs, error);
    *flops =
        2 * (double)(trial.size * trial.size * trial.size * trial.runs) / (clock_seconds() - start);
    ok = ok && verify(devices, arrays[0], shape, data, 1 + trial.runs, error);
    arrays_free(arrays, 2);
    program_free(program);
    free(data);
    return ok;
}

bool selftest_products(const Devices *devices, Bytes *finding, Error *error) {
    DType dtype = devices_have_bf16(devices) ? DTYPE_BF16 : DTYPE_F32;
    /* The hosts of a slice must run the same programs, so their clocks cannot decide. */
    bool is_fast = devices_host_count(devices) > 1;
    double flops = 0;
    if (!is_fast && !measure(devices, dtype, SMALL, &flops, error)) {
        return false;
    }
    is_fast = is_fast || flops >= ACCELERATOR_FLOPS;
    if (is_fast && !measure(devices, dtype, LARGE, &flops, error)) {
        return false;
    }
    size_t size = is_fast ? LARGE.size : SMALL.size;
    bytes_printf(finding, "%.3g TFLOP/s on each device, for %zu x %zu matrices in %s", flops / 1e12,
                 size, size, dtype == DTYPE_BF16 ? "bf16" : "f32");
    return true;
}
