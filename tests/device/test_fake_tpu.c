/* Transfers and the order of devices, on a plugin that behaves like a TPU. */
#include <stdlib.h>
#include <string.h>

#include "device/client.h"
#include "fake_devices.h"

static void a_matrix_is_read_in_row_major_order(void **state) {
    (void)state;
    Error error;
    const Shape shape = {DTYPE_I32, DIMS(2, 2, 3)};
    const int32_t given[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    const int32_t on_device[] = {1, 4, 2, 5, 3, 6, 7, 10, 8, 11, 9, 12};
    int32_t read[12];
    Devices *devices = open_fake("");
    Array *array = array_replicate(devices, shape, given, &error);
    assert_ok(array && array_read(array, 7, shape, read, &error), error);
    assert_memory_equal(read, given, sizeof read);

    PJRT_ARGS(Buffer_ToHostBuffer, bare, .src = array->buffers[7], .dst = read,
              .dst_size = sizeof read);
    assert_ok(PJRT_CALL(devices->api, Buffer_ToHostBuffer, bare, &error) &&
                  pjrt_await(devices->api, bare->event, &error),
              error);
    assert_memory_equal(read, on_device, sizeof read);
    array_free(array);
    close_fake(devices);
}

static void uploaded_data_is_free_on_return(void **state) {
    (void)state;
    enum { LARGE = 1 << 18 };
    static int32_t data[2 * LARGE];
    static int32_t read[LARGE];
    Error error;
    Devices *devices = open_fake("DEVICES=2");
    for (int variant = 0; variant < 4; variant++) {
        int count = variant % 2 ? LARGE : 3;
        bool distributes = variant / 2;
        Shape shape = {DTYPE_I32, DIMS(count)};
        for (int i = 0; i < 2 * count; i++) {
            data[i] = i + 1;
        }
        Array *array =
            (distributes ? array_distribute : array_replicate)(devices, shape, data, &error);
        memset(data, 0, sizeof data);
        assert_ok(array && array_read(array, 1, shape, read, &error), error);
        assert_int_equal(read[count - 1], distributes ? 2 * count : count);
        array_free(array);
    }
    close_fake(devices);
}

static void each_replica_gets_its_own_part(void **state) {
    (void)state;
    Error error;
    Devices *devices = open_fake("");
    Graph *graph = graph_new(8, &error);
    Tensor x = graph_input(graph, (Shape){DTYPE_F32, DIMS(1)});
    Tensor all = tensor_gather_replicas(x, 0);
    Tensor number = tensor_own_part(graph_iota(graph, DTYPE_I32, 8), 0);
    graph_output(all);
    graph_output(number);
    ProgramSource source = source_of(graph);
    for (int is_cached = 0; is_cached < 2; is_cached++) {
        float parts[8] = {3, 1, 4, 15, 9, 2, 6, 5};
        float gathered[8][8];
        int32_t numbers[8];
        Program *program =
            is_cached ? program_load_cached(devices, &source) : compile_graph(devices, graph);
        require(program);
        execute(devices, program, &(Binding){x, parts}, 1,
                (Binding[]){{all, gathered}, {number, numbers}}, 2);
        for (int device = 0; device < 8; device++) {
            assert_memory_equal(gathered[device], parts, sizeof parts);
            assert_int_equal(numbers[device], device);
        }
        program_free(program);
    }
    bytes_free(&source.text);
    graph_free(graph);
    close_fake(devices);
}

static void some_of_the_devices_can_be_used(void **state) {
    (void)state;
    Error error;
    Devices *devices = try_fake("HOLLOW=1", NULL, 3, &error);
    assert_ok(devices, error);
    assert_int_equal(devices_count(devices), 3);
    assert_int_equal(devices_host_count(devices), 1);
    Program *program = try_summing(devices, (Shape){DTYPE_F32, DIMS(2)}, &error);
    assert_ok(program, error);
    program_free(program);
    close_fake(devices);

    assert_null(try_fake("DEVICES=4", NULL, 8, &error));
    assert_contains(error.message, "found 4 TPU devices and needed 8");
}

static void a_plugin_that_knows_no_options_starts_without(void **state) {
    (void)state;
    Devices *devices = open_fake("NO_OPTIONS=1");
    assert_int_equal(devices_count(devices), 8);
    assert_true(devices_have_bf16(devices));
    close_fake(devices);
}

static Error refusal_with(const char *message) {
    Error error;
    setenv("FAKE_TPU_REFUSAL", message, 1);
    assert_null(try_fake("", NULL, 0, &error));
    unsetenv("FAKE_TPU_REFUSAL");
    return error;
}

static void an_error_keeps_a_cause_on_a_later_line(void **state) {
    (void)state;
    Error error = refusal_with("RET_CHECK failure\n\n\tthe cause \r\n");
    assert_string_equal(error.message, "the TPU does not start: RET_CHECK failure the cause");
    assert_int_equal(error.kind, ERROR_RUN);

    error = refusal_with("Autotuning failed:\nOut of memory\n\nLargest allocations:\n");
    assert_string_equal(error.message, "the TPU does not start: Autotuning failed: Out of memory");
    assert_int_equal(error.kind, ERROR_FULL);

    static char pages[5000] = "failure\nthe cause\n";
    memset(pages + strlen(pages), 'x', 4000);
    error = refusal_with(pages);
    assert_contains(error.message, "failure the cause xxx");
    assert_in_range(strlen(error.message), 1000, 1100);
}

/* Subtracts the first of very many arguments from the last, in place. */
static void check_many_arguments(const Devices *devices) {
    enum { COUNT = 3400 };
    static float values[COUNT];
    static Binding arguments[COUNT];
    Error error;
    Graph *graph = graph_new(1, &error);
    for (int i = 0; i < COUNT; i++) {
        values[i] = (float)i + 1;
        arguments[i] = (Binding){graph_input(graph, (Shape){DTYPE_F32, DIMS(1)}), &values[i]};
    }
    Tensor difference = tensor_subtract(arguments[COUNT - 1].tensor, arguments[0].tensor);
    graph_output_in_place(difference, arguments[COUNT - 1].tensor);
    Program *program = compile_graph(devices, graph);
    float result = 0;
    execute(devices, program, arguments, COUNT, &(Binding){difference, &result}, 1);
    assert_near(result, COUNT - 1, 0);
    ProgramCost cost;
    assert_ok(program_cost(program, &cost, &error), error);
    assert_int_equal(cost.donated, sizeof result);
    program_free(program);
    graph_free(graph);
}

static void more_arguments_than_a_tpu_takes_go_in_a_tuple(void **state) {
    (void)state;
    Devices *devices = open_fake("DEVICES=1");
    check_many_arguments(devices);
    close_fake(devices);

    /* XLA's real runtime, given a TPU's options, makes the tuple from a flat list. */
    devices = open_cpu(1);
    devices->platform = PLATFORM_TPU;
    check_many_arguments(devices);
    devices_close(devices);
}

/* The caller frees it. */
static Bytes options_for(Platform platform, size_t argument_count, bool is_compile_only) {
    Bytes proto = {0};
    pjrt_compile_options((CompileOptions){platform, &(int){0}, 1, argument_count, is_compile_only},
                         &proto);
    return proto;
}

static void each_compile_option_goes_only_where_it_is_needed(void **state) {
    (void)state;
    static const char TUPLED[] = {0x10, 1}; /* field 2 is true */
    static const char UNTUNED[] =
        "xla_gpu_autotune_level\x12\x02\x18"; /* an integer; the NUL is 0 */
    for (int variant = 0; variant < 4 * PLATFORM_COUNT; variant++) {
        Platform platform = (Platform)(variant / 4);
        bool has_many = variant & 1;
        bool is_compile_only = variant & 2;
        Bytes proto = options_for(platform, has_many ? 2001 : 2000, is_compile_only);
        assert_int_equal(memcmp(proto.data, TUPLED, sizeof TUPLED) == 0,
                         platform == PLATFORM_TPU && has_many);
        assert_int_equal(memmem(proto.data, proto.size, UNTUNED, sizeof UNTUNED) != NULL,
                         platform == PLATFORM_CUDA && is_compile_only);
        bytes_free(&proto);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_matrix_is_read_in_row_major_order),
        cmocka_unit_test(uploaded_data_is_free_on_return),
        cmocka_unit_test(each_replica_gets_its_own_part),
        cmocka_unit_test(some_of_the_devices_can_be_used),
        cmocka_unit_test(a_plugin_that_knows_no_options_starts_without),
        cmocka_unit_test(an_error_keeps_a_cause_on_a_later_line),
        cmocka_unit_test(more_arguments_than_a_tpu_takes_go_in_a_tuple),
        cmocka_unit_test(each_compile_option_goes_only_where_it_is_needed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
