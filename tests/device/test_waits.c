/* One replica fails, and the others wait for it forever. Nothing on the host may. */
#include "fake_devices.h"

static const Shape LARGE = {DTYPE_F32, {1, {1 << 16}}};

typedef enum {
    BY_FINISHING,
    BY_FINISHING_A_LATER_ONE,
    BY_READING,
    BY_READING_AN_OLDER_ONE,
    BY_UPLOADING,
    WAY_COUNT
} Way;

/* Launch 1 succeeds, launch 2 fails on one replica, and launch 3 is queued behind it if it can be.
 */
static void notice_failure(int way) {
    static float values[1 << 16];
    Error error;
    Devices *devices = open_fake("HOLLOW=1 FAULT=replica FAULT_AT=2");
    Program *program = try_summing(devices, LARGE, &error);
    Array *older = array_zeros(devices, LARGE, &error);
    Array *arrays[4] = {array_zeros(devices, LARGE, &error)};
    assert_ok(program && older && arrays[0], error);
    Launch *first = program_start(program, &arrays[0], &arrays[1], &error);
    assert_ok(first && launch_finish(first, &error), error);
    Launch *second = program_start(program, &arrays[1], &arrays[2], &error);
    assert_ok(second, error);

    if (way == BY_FINISHING) {
        assert_false(launch_finish(second, &error));
        second = NULL;
    } else if (way == BY_FINISHING_A_LATER_ONE) {
        Launch *third = program_start(program, &arrays[2], &arrays[3], &error);
        assert_false(third && launch_finish(third, &error));
    } else if (way == BY_READING) {
        assert_false(array_read(arrays[2], 7, LARGE, values, &error));
    } else if (way == BY_READING_AN_OLDER_ONE) {
        assert_false(array_read(older, 7, LARGE, values, &error));
    } else {
        assert_null(array_zeros(devices, LARGE, &error));
    }
    assert_contains(error.message, "Core halted unexpectedly in launch 2");
    assert_int_equal(error.kind, ERROR_RUN);

    Array *never = NULL;
    assert_null(program_start(program, &arrays[2], &never, &error));
    assert_contains(error.message, "Core halted unexpectedly in launch 2");
    launch_finish(second, NULL);
    array_free(older);
    arrays_free(arrays, COUNT_OF(arrays));
    program_free(program);
    devices_close(devices);
}

static void every_wait_ends_at_the_failure_of_one_replica(void **state) {
    (void)state;
    pid_t children[WAY_COUNT];
    for (int way = 0; way < WAY_COUNT; way++) {
        children[way] = child_start(notice_failure, way);
    }
    for (int way = 0; way < WAY_COUNT; way++) {
        assert_true(child_succeeds(children[way]));
    }
}

static void overflow_one_device(int unused) {
    (void)unused;
    Error error;
    Devices *devices = open_fake("HOLLOW=1 FAULT=upload-full-late FAULT_AT=8");
    Program *program = try_summing(devices, LARGE, &error);
    Array *arrays[2] = {array_zeros(devices, LARGE, &error)};
    assert_ok(program && arrays[0], error);
    Launch *launch = program_start(program, &arrays[0], &arrays[1], &error);
    assert_ok(launch, error);
    assert_false(launch_finish(launch, &error));
    assert_int_equal(error.kind, ERROR_FULL);
    arrays_free(arrays, COUNT_OF(arrays));
    program_free(program);
    devices_close(devices);
}

static void a_late_lack_of_memory_on_one_device_ends_the_launch(void **state) {
    (void)state;
    assert_true(child_succeeds(child_start(overflow_one_device, 0)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_wait_ends_at_the_failure_of_one_replica),
        cmocka_unit_test(a_late_lack_of_memory_on_one_device_ends_the_launch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
