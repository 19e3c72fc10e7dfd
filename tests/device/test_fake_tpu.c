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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_matrix_is_read_in_row_major_order),
        cmocka_unit_test(uploaded_data_is_free_on_return),
        cmocka_unit_test(each_replica_gets_its_own_part),
        cmocka_unit_test(some_of_the_devices_can_be_used),
        cmocka_unit_test(a_plugin_that_knows_no_options_starts_without),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
