#include <stdalign.h>
#include <string.h>

#include "base/arena.h"
#include "support/support.h"

static void allocations_are_zeroed_aligned_and_apart(void **state) {
    (void)state;
    static const size_t sizes[] = {0, 1, 7, 65535, 3, 65536, 200001, 5};
    char *pieces[COUNT_OF(sizes)];
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_string_equal(arena_copy(&arena, "odd size", 2), "od");
        pieces[i] = arena_alloc(&arena, sizes[i], 1);
        require(pieces[i] && (uintptr_t)pieces[i] % alignof(max_align_t) == 0);
        for (size_t at = 0; at < sizes[i]; at++) {
            require(pieces[i][at] == 0);
        }
        memset(pieces[i], (int)i, sizes[i]);
    }
    for (size_t i = 1; i < COUNT_OF(sizes); i++) {
        assert_int_equal(pieces[i][0], i);
        assert_int_equal(pieces[i][sizes[i] - 1], i);
    }
    arena_free(&arena);
    assert_string_equal(arena_printf(&arena, "%s-%d", "used again", 2), "used again-2");
    arena_free(&arena);
}

static void sizes_that_overflow_are_refused(void **state) {
    (void)state;
    Arena arena = {0};
    assert_null(arena_alloc(&arena, SIZE_MAX / 8 + 2, 8));
    assert_null(arena_copy(&arena, "", SIZE_MAX));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allocations_are_zeroed_aligned_and_apart),
        cmocka_unit_test(sizes_that_overflow_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
