/* The checks whose answers are exact: transfers, layouts and collectives. */
#include <stdlib.h>

#include "selftest/selftest.h"

enum { MAX_PROBES = 12, PART = 3, ROW_MARK = 1000 };

/* An element of one replica's array. */
typedef struct {
    Shape given; /* of the argument, also when the element is the result's */
    size_t replica;
    size_t replicas;
    size_t index;
} Place;

/* An argument, a result that the device makes of it, and the same on the host. */
typedef struct {
    const char *name;
    Shape shape;
    Tensor (*build)(Tensor x);
    double (*expected)(Place place);
    bool replicated; /* goes up as weights do, where the others go as batches do */
} Probe;

/* Differs between neighbours and replicas, uses each type's sign and nearly all of its bits, and
 * is exact in f32. */
static double given(Place place) {
    double number = (double)((place.index * 7 + place.replica * 13) % 251);
    switch (place.given.dtype) {
    case DTYPE_F32:
        return (number - 125) * (1 + 1.0 / 32768);
    case DTYPE_I32:
        return (number - 125) * 65537;
    case DTYPE_U32:
        return number * (16777216 + 512);
    case DTYPE_BOOL:
        return (int)number % 3 == 0;
    default:
        return (number - 125) / 4;
    }
}

static Place at(Place place, size_t replica, size_t index) {
    return (Place){place.given, replica, place.replicas, index};
}

static Array *upload(const Devices *devices, const Probe *probe, Error *error) {
    Place place = {probe->shape, 0, (size_t)devices_count(devices), 0};
    size_t parts = probe->replicated ? 1 : place.replicas;
    size_t count = dims_product(probe->shape.dims);
    void *data = calloc(parts, shape_bytes(probe->shape));
    if (!data) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    for (size_t i = 0; i < parts * count; i++) {
        selftest_store(probe->shape.dtype, data, i, given(at(place, i / count, i % count)));
    }
    Array *array = probe->replicated ? array_replicate(devices, probe->shape, data, error)
                                     : array_distribute(devices, probe->shape, data, error);
    free(data);
    return array;
}

static bool compare(const Devices *devices, const Probe *probe, const Array *array, Shape shape,
                    double (*expected)(Place), Error *error) {
    void *data = malloc(shape_bytes(shape));
    bool ok = data || FAIL_MEMORY(error);
    for (int device = 0; ok && device < devices_own_count(devices); device++) {
        size_t replica = (size_t)devices_first_own(devices) + (size_t)device;
        Place place = {probe->shape, probe->replicated ? 0 : replica,
                       (size_t)devices_count(devices), 0};
        ok = array_read(array, device, shape, data, error);
        for (; ok && place.index < dims_product(shape.dims); place.index++) {
            double value = selftest_load(shape.dtype, data, place.index);
            ok = value == expected(place) ||
                 FAIL_RUN(error, "element %zu of %s on device %zu is %.9g instead of %.9g",
                          place.index, dims_text(shape.dims).text, replica, value, expected(place));
        }
    }
    free(data);
    return ok;
}

static bool run_probes(const Devices *devices, const Probe *probes, size_t count, Error *error) {
    Graph *graph = graph_new(devices_count(devices), error);
    if (!graph) {
        return false;
    }
    Shape shapes[MAX_PROBES];
    for (size_t i = 0; i < count; i++) {
        Tensor result = probes[i].build(graph_input(graph, probes[i].shape));
        shapes[i] = tensor_shape(result);
        graph_output(result);
    }
    Array *arguments[MAX_PROBES] = {0};
    Array *results[MAX_PROBES] = {0};
    Program *program = selftest_compile(devices, graph, error);
    bool ok = program != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        arguments[i] = upload(devices, &probes[i], error);
        ok = arguments[i] != NULL;
    }
    ok = ok && selftest_run(program, arguments, results, error);
    for (size_t i = 0; ok && i < count; i++) {
        const Probe *probe = &probes[i];
        ok = compare(devices, probe, results[i], shapes[i], probe->expected, error);
        bool came_back = !ok || compare(devices, probe, arguments[i], probe->shape, given, error);
        if (!ok || !came_back) {
            error_prefix(error, "%s%s: ", probe->name, came_back ? "" : ", only read back");
            ok = false;
        }
    }
    arrays_free(arguments, count);
    arrays_free(results, count);
    program_free(program);
    return ok;
}

/* Shows how the device itself reads the bits, which a round trip would not. */
static Tensor widen(Tensor x) {
    return tensor_plus(tensor_convert(x, DTYPE_F32), 0);
}

bool selftest_transfers(const Devices *devices, Bytes *finding, Error *error) {
    const Probe probes[] = {
        {"f32", {DTYPE_F32, DIMS(301)}, widen, given, false},
        {"bf16", {DTYPE_BF16, DIMS(301)}, widen, given, false},
        {"f16", {DTYPE_F16, DIMS(301)}, widen, given, false},
        {"i32", {DTYPE_I32, DIMS(301)}, widen, given, false},
        {"u32", {DTYPE_U32, DIMS(301)}, widen, given, false},
        {"bool", {DTYPE_BOOL, DIMS(301)}, widen, given, false},
        {"a scalar", {DTYPE_F32, NO_DIMS}, widen, given, true},
        {"a large array", {DTYPE_F32, DIMS(100003)}, widen, given, true},
    };
    _Static_assert(COUNT_OF(probes) <= MAX_PROBES, "run_probes has room for them");
    bytes_printf(finding, "f32, bf16, f16, i32, u32 and bool");
    return run_probes(devices, probes, COUNT_OF(probes), error);
}

/* Adds what depends on the device's own idea of an element's row. */
static Tensor mark_rows(Tensor x) {
    Tensor rows = graph_iota(tensor_graph(x), DTYPE_F32, tensor_size(x, 0));
    return tensor_add(
        tensor_convert(x, DTYPE_F32),
        tensor_broadcast(tensor_times(rows, ROW_MARK), tensor_shape(x).dims, DIMS(0)));
}

static double marked(Place place) {
    size_t row = place.index / (dims_product(place.given.dims) / (size_t)place.given.dims.at[0]);
    return (float)(given(place) + (double)row * ROW_MARK);
}

bool selftest_layouts(const Devices *devices, Bytes *finding, Error *error) {
    /* A TPU pads to tiles of 8 x 128, and reorders dimensions where that saves padding. */
    const Probe probes[] = {
        {"a small matrix", {DTYPE_F32, DIMS(3, 5)}, mark_rows, marked, false},
        {"a tall matrix", {DTYPE_F32, DIMS(1000, 2)}, mark_rows, marked, false},
        {"a wide matrix", {DTYPE_F32, DIMS(9, 770)}, mark_rows, marked, true},
        {"a large matrix", {DTYPE_F32, DIMS(257, 129)}, mark_rows, marked, true},
        {"a tall bf16 matrix", {DTYPE_BF16, DIMS(130, 3)}, mark_rows, marked, false},
        {"a bool matrix", {DTYPE_BOOL, DIMS(33, 7)}, mark_rows, marked, false},
        {"three axes", {DTYPE_I32, DIMS(256, 1, 3)}, mark_rows, marked, false},
        {"four axes", {DTYPE_F32, DIMS(2, 130, 3, 5)}, mark_rows, marked, false},
    };
    _Static_assert(COUNT_OF(probes) <= MAX_PROBES, "run_probes has room for them");
    bytes_printf(finding, "%zu odd shapes", COUNT_OF(probes));
    return run_probes(devices, probes, COUNT_OF(probes), error);
}

/* bf16's values are coarse enough for their sums in f32 to be exact in any order. */
static Tensor sum(Tensor x) {
    return tensor_sum_replicas(tensor_convert(x, DTYPE_F32));
}

static double summed(Place place) {
    double total = 0;
    for (size_t replica = 0; replica < place.replicas; replica++) {
        total += given(at(place, replica, place.index));
    }
    return total;
}

static Tensor scatter(Tensor x) {
    return tensor_scatter_sum(tensor_convert(x, DTYPE_F32), 0);
}

static double scattered(Place place) {
    return summed(at(place, 0, place.replica * PART + place.index));
}

static Tensor gather(Tensor x) {
    return tensor_gather_replicas(x, 0);
}

static double gathered(Place place) {
    return given(at(place, place.index / PART, place.index % PART));
}

static Tensor take_own(Tensor x) {
    return tensor_own_part(x, 0);
}

static double own(Place place) {
    return given(at(place, place.replica, place.replica * PART + place.index));
}

bool selftest_collectives(const Devices *devices, Bytes *finding, Error *error) {
    int64_t whole = (int64_t)devices_count(devices) * PART;
    const Probe probes[] = {
        {"sum", {DTYPE_BF16, DIMS(5)}, sum, summed, false},
        {"reduce-scatter", {DTYPE_BF16, DIMS(whole)}, scatter, scattered, false},
        {"gather", {DTYPE_F32, DIMS(PART)}, gather, gathered, false},
        {"replica id", {DTYPE_F32, DIMS(whole)}, take_own, own, false},
    };
    bytes_printf(finding, "sum, reduce-scatter, gather and replica id over %d devices",
                 devices_count(devices));
    return run_probes(devices, probes, COUNT_OF(probes), error);
}
