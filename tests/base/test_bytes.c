#include "base/bytes.h"
#include "support/support.h"

static void text_grows_and_shrinks_with_a_nul_after_it(void **state) {
    (void)state;
    Bytes bytes = {0};
    bytes_truncate(&bytes, 0);
    assert_string_equal(bytes_text(&bytes), "");
    bytes_append(&bytes, "abc", 2);
    bytes_printf(&bytes, "%d%1000s", 7, "z");
    assert_int_equal(bytes.size, 1003);
    assert_string_equal(bytes.data + 1002, "z");
    bytes_truncate(&bytes, 3);
    bytes_truncate(&bytes, 9);
    assert_string_equal(bytes_text(&bytes), "ab7");
    bytes_free(&bytes);
}

static void items_survive_growth(void **state) {
    (void)state;
    Bytes bytes = {0};
    for (uint64_t i = 0; i < 5000; i++) {
        BYTES_PUSH(&bytes, uint64_t, i * i);
    }
    assert_int_equal(BYTES_COUNT(&bytes, uint64_t), 5000);
    for (uint64_t i = 0; i < 5000; i++) {
        assert_int_equal(BYTES_ITEMS(&bytes, uint64_t)[i], i * i);
    }
    bytes_free(&bytes);
}

static void a_failure_is_remembered(void **state) {
    (void)state;
    Bytes bytes = {0};
    bytes_printf(&bytes, "kept");
    bytes_append(&bytes, "", SIZE_MAX);
    bytes_printf(&bytes, "ignored");
    assert_true(bytes.failed);
    assert_string_equal(bytes_text(&bytes), "kept");
    bytes_free(&bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_grows_and_shrinks_with_a_nul_after_it),
        cmocka_unit_test(items_survive_growth),
        cmocka_unit_test(a_failure_is_remembered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
