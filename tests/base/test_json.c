#include <math.h>

#include "base/files.h"
#include "base/json.h"
#include "support/support.h"

static void an_object_is_written_briefly_and_read_back(void **state) {
    (void)state;
    Error error;
    const char *path = scratch_path("out.json");
    json_t *value =
        json_pack("{s:o, s:o}", "a", json_real_or_null(0.1), "b", json_real_or_null(NAN));
    assert_ok(json_write(path, value, 0, &error), error);
    Bytes text = {0};
    assert_ok(file_read(path, 100, &text, &error), error);
    assert_string_equal(bytes_text(&text), "{\"a\": 0.1, \"b\": null}\n");
    json_t *again = json_read_object(
        scratch_write_text("marked.json", "\ufeff{\"b\": null, \"a\": 0.1}"), &error);
    assert_true(json_equal(value, again));
    json_decref(value);
    json_decref(again);
    bytes_free(&text);
}

static void errors_name_the_file_and_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"{\n\"a\": }", "bad.json:2: not valid JSON"},
        {"", "bad.json:1: not valid JSON"},
        {"[]", "bad.json:1: expected a JSON object"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        assert_null(json_read_object(scratch_write_text("bad.json", cases[i][0]), &error));
        assert_int_equal(error.kind, ERROR_INPUT);
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_object_is_written_briefly_and_read_back),
        cmocka_unit_test(errors_name_the_file_and_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
