#include <stdlib.h>

#include "base/strings.h"
#include "support/support.h"

static void comparisons(void **state) {
    (void)state;
    assert_true(string_equal("a", "a"));
    assert_false(string_equal("a", "ab") || string_equal(NULL, "a") || string_equal(NULL, NULL));
    assert_true(string_starts_with("ab", "a") && string_ends_with("ab", "b"));
    assert_false(string_starts_with("a", "ab") || string_ends_with("b", "ab"));
}

static void only_printable_utf8_is_left_as_it_is(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"é 地 😀", "é 地 😀"},
        {"\x1b[2J\n\x7f", "\\x1B[2J\\x0A\\x7F"},
        {"\xc2\x9b", "\\xC2\\x9B"},
        {"caf\xe9 \xe3\x81", "caf\\xE9 \\xE3\\x81"},
        {"\xed\xa0\x80", "\\xED\\xA0\\x80"},
        {"\xe0\x80\x9b", "\\xE0\\x80\\x9B"},
        {"\xf0\x80\x80\x9b", "\\xF0\\x80\\x80\\x9B"},
        {"\xf4\x90\x80\x80", "\\xF4\\x90\\x80\\x80"},
    };
    char out[64];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        string_printable(out, sizeof out, cases[i][0]);
        assert_string_equal(out, cases[i][1]);
    }
}

static void as_many_whole_pieces_as_fit_are_copied(void **state) {
    (void)state;
    static const char *const by_capacity[] = {"", "a", "a", "aé", "aé", "aé", "aé", "aé\\x0A"};
    char out[16];
    for (size_t i = 0; i < COUNT_OF(by_capacity); i++) {
        string_printable(out, i + 1, "aé\n");
        assert_string_equal(out, by_capacity[i]);
    }
}

static void errors_and_notes_are_printable(void **state) {
    (void)state;
    Error error;
    assert_false(FAIL_INPUT(&error, "bad '%s'", "\x1b"));
    error_prefix(&error, "%s:%d: ", "a", 3);
    assert_int_equal(error.kind, ERROR_INPUT);
    assert_string_equal(error.message, "a:3: bad '\\x1B'");
    Bytes notes = {0};
    event_note(recording_listener(&notes), "%s", "a\rb");
    assert_string_equal(bytes_text(&notes), "a\\x0Db\n");
    bytes_free(&notes);
}

static void an_empty_variable_counts_as_unset(void **state) {
    (void)state;
    setenv("PACKTRAIN_TEST_VALUE", "", 1);
    assert_null(string_from_environment("PACKTRAIN_TEST_VALUE"));
    setenv("PACKTRAIN_TEST_VALUE", "x", 1);
    assert_string_equal(string_from_environment("PACKTRAIN_TEST_VALUE"), "x");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comparisons),
        cmocka_unit_test(only_printable_utf8_is_left_as_it_is),
        cmocka_unit_test(as_many_whole_pieces_as_fit_are_copied),
        cmocka_unit_test(errors_and_notes_are_printable),
        cmocka_unit_test(an_empty_variable_counts_as_unset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
