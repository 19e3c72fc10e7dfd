/* What plans believe about each target, against the answers of its real compiler. */
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "base/strings.h"
#include "cells.h"
#include "support/execute.h"

static const int64_t MIB = 1 << 20;

typedef struct {
    const char *target;
    int devices;
    int gibibytes; /* as its maker advertises it */
} ProgramRow;

static const ProgramRow TPUS[] = {
    {"v2-8", 8, 8},     {"v3-8", 8, 16},  {"v4-8", 4, 32},  {"v5e-1", 1, 16}, {"v5e-8", 8, 16},
    {"v5e-16", 16, 16}, {"v5p-8", 4, 96}, {"v6e-1", 1, 32}, {"v6e-8", 8, 32},
};
static const ProgramRow GPUS[] = {{"h100", 1, 80}, {"h100-8", 8, 80}};

static Compiler compiler;

static Graph *new_graph(const Topology *topology) {
    Error error;
    Graph *graph = graph_new(topology_device_count(topology), &error);
    assert_ok(graph, error);
    return graph;
}

/* Frees the graph. False when the compiler refuses it for lack of memory. */
static bool compile(const Topology *topology, Graph *graph, ProgramCost *cost) {
    Error error;
    ProgramSource source = source_of(graph);
    bool ok = topology_compile(topology, &source, cost, &error);
    assert_ok(ok || error.kind == ERROR_FULL, error);
    bytes_free(&source.text);
    graph_free(graph);
    return ok;
}

/* Has arguments of this size in all, and does next to nothing. */
static Graph *holding(const Topology *topology, int64_t bytes) {
    const int64_t part = 4096 * MIB;
    Graph *graph = new_graph(topology);
    for (int64_t left = bytes; left > 0; left -= part) {
        graph_input(graph, (Shape){DTYPE_F32, DIMS((left < part ? left : part) / 4096, 1024)});
    }
    graph_output(tensor_negate(graph_input(graph, (Shape){DTYPE_F32, DIMS(8)})));
    return graph;
}

static void has_its_devices(void **state) {
    const TargetCell *cell = *state;
    const ProgramRow *row = cell->row;
    assert_int_equal(topology_device_count(cell->topology), row->devices);
    int64_t advertised = 1024 * MIB * row->gibibytes;
    assert_in_range(topology_chip(cell->topology)->memory, advertised / 8 * 7, advertised);
}

static void refuses_just_above_the_memory(void **state) {
    const Topology *topology = ((const TargetCell *)*state)->topology;
    int64_t memory = topology_chip(topology)->memory;
    ProgramCost cost;
    assert_true(compile(topology, holding(topology, memory - 3 * MIB), &cost)); /* and its code */
    assert_in_range(cost.peak, memory - 3 * MIB, memory);
    /* The table has the newest compiler's limits. The oldest keeps less back on v5p and v6e. */
    int64_t margin = (compiler == NEWEST_TPU ? 4 : 24) * MIB;
    assert_false(compile(topology, holding(topology, memory + margin), &cost));
    /* It tells hundredths of a GiB. */
    assert_false(compile(topology, holding(topology, memory + 1000 * MIB), &cost));
    assert_near((double)cost.peak, (double)(memory + 1000 * MIB), (double)(10 * MIB));
}

static void counts_a_temporary_too_large_for_it(void **state) {
    const Topology *topology = ((const TargetCell *)*state)->topology;
    Graph *graph = new_graph(topology);
    Tensor row = graph_input(graph, (Shape){DTYPE_F32, DIMS(1 << 18)});
    Tensor huge = tensor_barrier(tensor_broadcast(row, DIMS(1 << 17, 1 << 18), DIMS(1)));
    graph_output(tensor_sum(huge, DIMS(0)));
    ProgramCost cost;
    assert_int_equal(compile(topology, graph, &cost), topology_platform(topology) == PLATFORM_CUDA);
    assert_near((double)cost.peak / (double)shape_bytes(tensor_shape(huge)), 1, 0.01);
}

static void counts_a_product(void **state) {
    const Topology *topology = ((const TargetCell *)*state)->topology;
    const int64_t size = 2048;
    const int64_t bytes = 2 * size * size;
    Graph *graph = new_graph(topology);
    Shape matrix = {DTYPE_BF16, DIMS(size, size)};
    Tensor a = graph_input(graph, matrix);
    Tensor b = graph_input(graph, matrix);
    graph_output(tensor_einsum("ij,jk->ik", a, b));
    ProgramCost cost;
    assert_true(compile(topology, graph, &cost));
    assert_int_equal(cost.arguments, 2 * bytes);
    assert_int_equal(cost.results, bytes);
    assert_int_equal(cost.donated, 0);
    assert_in_range(cost.peak, 3 * bytes, 3 * bytes + 4 * MIB);
    const Chip *chip = topology_chip(topology);
    if (topology_platform(topology) == PLATFORM_TPU) {
        assert_near(cost.flops / (double)(2 * size * size * size), 1, 1e-3);
        /* So large a product takes between a half and all of what the chip can do. */
        assert_near(cost.flops / (cost.cycles / chip->clock) / chip->flops, 0.75, 0.25);
    }
}

/* The operations that some flags alone bring into a program. */
static void compiles_the_rarer_primitives(void **state) {
    static const DType TYPES[] = {DTYPE_F32, DTYPE_BF16, DTYPE_F16};
    const Topology *topology = ((const TargetCell *)*state)->topology;
    const Dims shapes[] = {DIMS(4112), DIMS(48, 80)};
    Graph *graph = new_graph(topology);
    int64_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(TYPES) * COUNT_OF(shapes); i++) {
        Shape shape = {TYPES[i / COUNT_OF(shapes)], shapes[i % COUNT_OF(shapes)]};
        Tensor given = graph_input(graph, shape);
        Tensor x = given;
        for (int axis = 0; axis < shape.dims.rank; axis++) {
            Tensor part = tensor_add(tensor_own_part(x, axis), tensor_scatter_sum(x, axis));
            x = tensor_gather_replicas(part, axis);
        }
        graph_output_in_place(x, given);
        bytes += (int64_t)shape_bytes(shape);
        if (shape.dims.rank == 2) {
            Tensor product = tensor_einsum("ik,jk->ij", x, x);
            graph_output(tensor_top(product, 4));
            graph_output(tensor_top_places(product, 4));
        }
    }
    ProgramCost cost;
    assert_true(compile(topology, graph, &cost));
    assert_true(cost.donated >= bytes);
}

/* So that a program which compiles has shown something. Each fault keeps the text's length. */
static void refuses_wrong_collectives_and_donations(void **state) {
    static const char *const FAULTS[][3] = {
        {"6, 7]]", "6, 6]]", "replica"},
        {"aliasing_output = 0", "aliasing_output = 1", "alias"},
    };
    const Topology *topology = ((const TargetCell *)*state)->topology;
    Graph *graph = new_graph(topology);
    Tensor x = graph_input(graph, (Shape){DTYPE_F32, DIMS(64)});
    graph_output_in_place(tensor_sum_replicas(x), x);
    graph_output(tensor_gather_replicas(x, 0));
    Error error;
    ProgramCost cost;
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++) {
        ProgramSource source = source_of(graph);
        char *place = strstr(source.text.data, FAULTS[i][0]);
        require(place);
        memcpy(place, FAULTS[i][1], strlen(FAULTS[i][1]));
        assert_false(topology_compile(topology, &source, &cost, &error));
        assert_contains(error.message, FAULTS[i][2]);
        bytes_free(&source.text);
    }
    assert_true(compile(topology, graph, &cost));
}

/* Storing replaces an entry's file, so this changes whenever the compiler is asked. */
static ino_t cache_signature(void) {
    glob_t files = {0};
    glob(scratch_path("cache/packtrain/programs/*"), 0, NULL, &files);
    ino_t sum = 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct stat status;
        require(stat(files.gl_pathv[i], &status) == 0);
        sum += status.st_ino;
    }
    globfree(&files);
    return sum;
}

static void remembers_answers_for_each_target(void **state) {
    const Topology *small = ((const TargetCell *)*state)->topology;
    Error error;
    Topology *large = topology_open("V5E-8", cells_plugin(), &error);
    assert_ok(large, error);
    const Topology *const targets[] = {small, large};
    const int64_t bytes = 12288 * MIB;
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        ProgramCost first;
        ProgramCost again;
        ino_t before = cache_signature();
        assert_int_equal(compile(targets[i], holding(small, bytes), &first), targets[i] == large);
        ino_t after = cache_signature();
        assert_int_equal(compile(targets[i], holding(small, bytes), &again), targets[i] == large);
        assert_int_not_equal(after, before);
        assert_int_equal(cache_signature(), after);
        assert_near((double)again.peak, (double)bytes, (double)(10 * MIB));
        assert_memory_equal(&again, &first, sizeof first);
    }
    topology_close(large);
}

static void explains_what_it_cannot_do(void **state) {
    const Topology *topology = ((const TargetCell *)*state)->topology;
    Error error;
    assert_null(topology_open("v9-8", cells_plugin(), &error));
    assert_int_equal(error.kind, ERROR_INPUT);
    assert_contains(error.message, "choose from v2-8, v3-8");

    const char *foreign = topology_platform(topology) == PLATFORM_TPU ? "h100" : "v2-8";
    assert_null(topology_open(foreign, cells_plugin(), &error));
    assert_contains(error.message, "this plugin cannot compile for");

    ProgramSource source = {0};
    bytes_printf(&source.text, "not a program");
    ProgramCost cost;
    assert_false(topology_compile(topology, &source, &cost, &error));
    assert_int_equal(error.kind, ERROR_RUN);
    assert_contains(error.message, topology_name(topology));
    bytes_free(&source.text);
}

#define ADD(test, row, usual) cells_add(test, (row)->target, #test, row, usual)

int main(int argc, char **argv) {
    compiler = cells_start(argc, argv);
    const ProgramRow *rows = compiler == CUDA ? GPUS : TPUS;
    size_t count = compiler == CUDA ? COUNT_OF(GPUS) : COUNT_OF(TPUS);
    for (const ProgramRow *row = rows; row < rows + count; row++) {
        bool common = string_equal(row->target, "v2-8") || string_equal(row->target, "v5e-8") ||
                      string_equal(row->target, "h100-8");
        bool usual = common || compiler != OLDEST_TPU;
        ADD(has_its_devices, row, true);
        if (compiler != CUDA) {
            ADD(refuses_just_above_the_memory, row, usual);
        }
        ADD(counts_a_temporary_too_large_for_it, row, common);
        ADD(counts_a_product, row, usual);
        ADD(compiles_the_rarer_primitives, row, common);
    }
    if (compiler != CUDA) {
        ADD(remembers_answers_for_each_target, rows, true);
    } else {
        ADD(refuses_wrong_collectives_and_donations, &rows[1], true);
    }
    ADD(explains_what_it_cannot_do, rows, true);
    return cells_run();
}
