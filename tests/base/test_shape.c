#include "base/shape.h"
#include "support/support.h"

static void sizes(void **state) {
    (void)state;
    assert_int_equal(shape_bytes((Shape){DTYPE_BF16, DIMS(3, 5)}), 30);
    assert_int_equal(shape_bytes((Shape){DTYPE_F32, NO_DIMS}), 4);
    assert_int_equal(shape_bytes((Shape){DTYPE_BOOL, DIMS(4, 0)}), 0);
    assert_int_equal(dims_product(DIMS(1 << 20, 1 << 20)), UINT64_C(1) << 40);
    assert_true(dtype_is_float(DTYPE_F16) && !dtype_is_float(DTYPE_U32));
}

static void equality_ignores_unused_places(void **state) {
    (void)state;
    assert_true(dims_equal((Dims){1, {2, 9}}, DIMS(2)));
    assert_false(dims_equal(DIMS(2, 1), DIMS(2)) || dims_equal(DIMS(2, 3), DIMS(3, 2)));
}

static void text_holds_the_widest_shape(void **state) {
    (void)state;
    assert_string_equal(dims_text(NO_DIMS).text, "[]");
    assert_string_equal(dims_text(DIMS(768, 3072)).text, "[768, 3072]");
    const int64_t m = INT64_MIN;
    assert_contains(dims_text(DIMS(m, m, m, m, m, m)).text, ", -9223372036854775808]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes),
        cmocka_unit_test(equality_ignores_unused_places),
        cmocka_unit_test(text_holds_the_widest_shape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
