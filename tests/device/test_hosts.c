/* A slice of two hosts, each a process with a fake TPU of its own. */
#include "fake_devices.h"

static const Shape PAIR = {DTYPE_F32, {1, {2}}};

static Devices *try_host(int host, const char *slice, bool hollow, int count, Error *error) {
    char settings[64];
    snprintf(settings, sizeof settings, "DEVICES=4 HOSTS=2 HOST=%d HOLLOW=%d", host, hollow);
    return try_fake(settings, slice, count, error);
}

static void on_both_hosts(void (*body)(int host)) {
    pid_t first = child_start(body, 0);
    pid_t second = child_start(body, 1);
    bool first_succeeds = child_succeeds(first);
    assert_true(child_succeeds(second) && first_succeeds);
}

/* Replaces the array by what the program makes of it. */
static bool advance(const Program *program, Array **array, Error *error) {
    Array *given = *array;
    Launch *launch = program_start(program, &given, array, error);
    array_free(given);
    return launch && launch_finish(launch, error);
}

static void sum_twice(int host) {
    Error error;
    Devices *devices = try_host(host, "sums", false, 0, &error);
    assert_ok(devices, error);
    assert_int_equal(devices_count(devices), 4);
    assert_int_equal(devices_host_count(devices), 2);
    assert_int_equal(devices_host(devices), host);
    assert_int_equal(devices_own_count(devices), 2);
    assert_int_equal(devices_first_own(devices), 2 * host);

    /* The other host's parts are wrong here, and must not be used. */
    float parts[4][2] = {{-1, -1}, {-1, -1}, {-1, -1}, {-1, -1}};
    for (int replica = 2 * host; replica < 2 * host + 2; replica++) {
        parts[replica][0] = (float)(1 << replica);
        parts[replica][1] = 100;
    }
    Program *program = try_summing(devices, PAIR, &error);
    Array *array = array_distribute(devices, PAIR, parts, &error);
    assert_ok(program && array, error);
    assert_ok(advance(program, &array, &error), error); /* adds 15 and 400 */
    assert_ok(advance(program, &array, &error), error); /* adds 75 and 2000 */
    for (int device = 0; device < 2; device++) {
        float values[2];
        assert_ok(array_read(array, device, PAIR, values, &error), error);
        assert_near(values[0], (1 << (2 * host + device)) + 90, 0);
        assert_near(values[1], 2500, 0);
    }
    assert_false(array_read(array, 2, PAIR, parts, &error));
    assert_contains(error.message, "this host has 2 devices");
    array_free(array);
    program_free(program);
    devices_close(devices);
}

static void each_host_feeds_and_reads_its_own_devices(void **state) {
    (void)state;
    on_both_hosts(sum_twice);
}

static void run_different_programs(int host) {
    Error error;
    Shape shape = {DTYPE_F32, DIMS(2 + host)};
    Devices *devices = try_host(host, "different", true, 0, &error);
    assert_ok(devices, error);
    Program *program = try_summing(devices, shape, &error);
    Array *array = array_zeros(devices, shape, &error);
    assert_ok(program && array, error);
    assert_false(advance(program, &array, &error));
    assert_contains(error.message, "started another program in launch 1");
    array_free(array);
    program_free(program);
    devices_close(devices);
}

static void hosts_that_are_out_of_step_fail(void **state) {
    (void)state;
    on_both_hosts(run_different_programs);
}

static void outlast_the_other(int host) {
    Error error;
    Devices *devices = try_host(host, "outlast", true, 0, &error);
    assert_ok(devices, error);
    Program *program = try_summing(devices, PAIR, &error);
    Array *array = array_zeros(devices, PAIR, &error);
    assert_ok(program && array && advance(program, &array, &error), error);
    if (host == 0) {
        assert_false(advance(program, &array, &error));
        assert_contains(error.message, "host 1 left the slice before launch 2");
    }
    array_free(array);
    program_free(program);
    devices_close(devices);
}

static void a_host_that_is_left_alone_fails(void **state) {
    (void)state;
    on_both_hosts(outlast_the_other);
}

static void ask_for_half(int host) {
    Error error;
    assert_null(try_host(host, "half", true, 2, &error));
    assert_contains(error.message, "a slice of 4 TPU devices");
    assert_int_equal(error.kind, ERROR_INPUT);
}

static void part_of_a_slice_is_refused(void **state) {
    (void)state;
    on_both_hosts(ask_for_half);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_host_feeds_and_reads_its_own_devices),
        cmocka_unit_test(hosts_that_are_out_of_step_fail),
        cmocka_unit_test(a_host_that_is_left_alone_fails),
        cmocka_unit_test(part_of_a_slice_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
