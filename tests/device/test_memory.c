/* Devices that lack memory. */
#include "device/chips.h"
#include "fake_devices.h"

static const Shape MEBIBYTE = {DTYPE_F32, {2, {512, 512}}};
static const Shape PAIR = {DTYPE_F32, {1, {2}}};

static void the_limit_is_the_plugins_or_else_the_chips(void **state) {
    (void)state;
    Devices *devices = open_fake("MEMORY=123456789012");
    assert_int_equal(devices_memory_limit(devices), 123456789012);
    close_fake(devices);
    devices = open_fake("");
    assert_int_equal(devices_memory_limit(devices), chip_of_kind("TPU v5 lite")->memory);
    close_fake(devices);
}

/* Compiles, uploads, launches, and waits by reading or by finishing the launch. */
static bool run_once(const Devices *devices, Shape shape, bool reads, Error *error) {
    static float values[512 * 512];
    Program *program = try_summing(devices, shape, error);
    Array *given = program ? array_zeros(devices, shape, error) : NULL;
    Array *result = NULL;
    Launch *launch = given ? program_start(program, &given, &result, error) : NULL;
    bool ok = launch && (!reads || array_read(result, 0, shape, values, error));
    ok = launch_finish(launch, ok ? error : NULL) && ok;
    array_free(given);
    array_free(result);
    program_free(program);
    return ok;
}

static void every_lack_of_memory_is_told_apart(void **state) {
    (void)state;
    static const struct {
        const char *settings;
        ErrorKind kind;
        const char *message;
    } CASES[] = {
        {"HOLLOW=1 FAULT=compile-full", ERROR_FULL, "cannot compile for the TPU: XLA:TPU"},
        {"HOLLOW=1 FAULT=upload-full", ERROR_FULL, "cannot copy data to the TPU: Error allocating"},
        {"HOLLOW=1 FAULT=upload-full FAULT_AT=5", ERROR_FULL, "cannot copy data to the TPU"},
        {"HOLLOW=1 FAULT=upload-full-late", ERROR_FULL, "Error allocating"},
        {"HOLLOW=1 FAULT=launch-full", ERROR_FULL, "the TPU failed: Error allocating"},
        {"HOLLOW=1 FAULT=launch-full-late", ERROR_FULL, "Error allocating"},
        {"HOLLOW=1 FAULT=launch-late", ERROR_RUN, "Core halted"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        for (int variant = 0; variant < 4; variant++) {
            Error error = {0};
            Devices *devices = open_fake(CASES[i].settings);
            assert_false(run_once(devices, variant % 2 ? MEBIBYTE : PAIR, variant / 2, &error));
            assert_contains(error.message, CASES[i].message);
            assert_int_equal(error.kind, CASES[i].kind);
            close_fake(devices);
        }
    }
}

static void a_refused_program_tells_its_peak(void **state) {
    (void)state;
    Error error;
    Devices *devices = open_fake("HOLLOW=1 MEMORY=1048576");
    assert_null(try_summing(devices, (Shape){DTYPE_F32, DIMS(5, 1 << 27)}, &error));
    assert_int_equal(error.kind, ERROR_FULL);
    assert_int_equal(program_refused_peak(&error), (int64_t)5 << 29);
    error.kind = ERROR_RUN;
    assert_int_equal(program_refused_peak(&error), 0);

    /* A refusal leaves the devices fit for a smaller program. */
    assert_ok(run_once(devices, MEBIBYTE, true, &error), error);
    close_fake(devices);
}

static void freeing_an_array_makes_room(void **state) {
    (void)state;
    Error error;
    Devices *devices = open_fake("HOLLOW=1 MEMORY=1048576");
    Array *first = array_zeros(devices, MEBIBYTE, &error);
    assert_ok(first, error);
    assert_null(array_zeros(devices, PAIR, &error));
    assert_int_equal(error.kind, ERROR_FULL);
    array_free(first);
    assert_ok(run_once(devices, MEBIBYTE, true, &error), error);
    close_fake(devices);
}

#ifdef __SANITIZE_ADDRESS__
const char *__asan_default_options(void);
__attribute__((visibility("default"))) const char *__asan_default_options(void) {
    return "allocator_may_return_null=1";
}
#endif

/* With 16 PiB as a result, and as a temporary. A second launch waits for the first one's result. */
static void the_cpu_plugins_own_lack_of_memory_is_told_apart(void **state) {
    (void)state;
    for (int is_result = 0; is_result < 2; is_result++) {
        Error error = {0};
        Devices *devices = open_cpu(1);
        Graph *graph = graph_new(1, &error);
        Tensor x = graph_input(graph, PAIR);
        Tensor line = tensor_add(graph_iota(graph, DTYPE_F32, 1 << 26), tensor_sum_all(x));
        Tensor square = tensor_einsum("a,b->ab", line, line);
        Tensor total = tensor_sum_all(tensor_einsum("ab,bc->ac", square, square));
        graph_output(tensor_add(x, total));
        graph_output(is_result ? square : total);
        Program *program = compile_graph(devices, graph);
        Array *arrays[5] = {array_zeros(devices, PAIR, &error)};
        Launch *first = program_start(program, &arrays[0], &arrays[1], &error);
        Launch *second = first ? program_start(program, &arrays[1], &arrays[3], &error) : NULL;
        assert_false(second && launch_finish(second, &error));
        launch_finish(first, NULL);
        assert_contains(error.message, "Out of memory");
        assert_int_equal(error.kind, ERROR_FULL);
        arrays_free(arrays, COUNT_OF(arrays));
        program_free(program);
        graph_free(graph);
        devices_close(devices);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_limit_is_the_plugins_or_else_the_chips),
        cmocka_unit_test(every_lack_of_memory_is_told_apart),
        cmocka_unit_test(a_refused_program_tells_its_peak),
        cmocka_unit_test(freeing_an_array_makes_room),
        cmocka_unit_test(the_cpu_plugins_own_lack_of_memory_is_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
