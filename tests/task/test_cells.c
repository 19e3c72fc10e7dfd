#include "task/cells.h"
#include "task/tasks.h"

static void lists_are_read_as_they_are_printed(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"[\"a\", 1]", "[\"a\", 1]"},
        {" ['a', \"it's\", '\\'\"', '\\\\'] ", "[\"a\", \"it's\", \"'\\\"\", \"\\\\\"]"},
        {"['\\xa0\\u200b\\U0001f600\\n', '\\x00', ']']",
         "[\"\\u00a0\\u200b\\ud83d\\ude00\\n\", \"\\ufffd\", \"]\"]"},
        {"['a' 'b'\n 'c']", "[\"a\", \"b\", \"c\"]"},
        {"[1. 0. True]", "[1.0, 0.0, 1.0]"},
        {"[(0, 4, 'A'), {'b': [1], 'c': None}]",
         "[[0.0, 4.0, \"A\"], {\"b\": [1.0], \"c\": null}]"},
        {"[(0, 4]", NULL},
        {"[{'a'}]", NULL},
        {"[deleted]", NULL},
        {"['a', ..., 'b']", NULL},
        {"['a]", NULL},
        {"['a'] ['b']", NULL},
        {"a", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        json_t *cell = json_string(CASES[i][0]);
        json_t *list = cell_list(cell);
        json_t *expected = CASES[i][1] ? json_loads(CASES[i][1], 0, NULL) : NULL;
        require(CASES[i][1] ? json_equal(list, expected) : !list);
        json_decref(cell);
        json_decref(list);
        json_decref(expected);
    }
}

static void a_template_is_filled_with_the_cells(void **state) {
    (void)state;
    static const char TEMPLATE[] = "{{{Title}}}\\n{n}: {meta.by} {parts}{absent}\\d";
    Error error;
    json_t *names = template_columns(TEMPLATE, &error);
    check_json(names, "['Title', 'n', 'meta.by', 'parts', 'absent']");
    Record record = {.fields = json_pack("{s:s, s:i, s:{s:s}, s:[s, n, s]}", "title", "{n}", "n", 7,
                                         "meta", "by", "me", "parts", "a", "b")};
    Bytes text = {0};
    assert_ok(template_fill(TEMPLATE, &record, &text, &error), error);
    assert_string_equal(bytes_text(&text), "{{n}}\n7: me a b\\d");
    bytes_free(&text);
    json_decref(record.fields);
    json_decref(names);
}

static void a_broken_template_is_refused(void **state) {
    (void)state;
    static const char *const CASES[] = {"text", "{a", "{a} }", "{a} {}", "{a{b}}", "{a}\xff"};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Error error;
        assert_null(template_columns(CASES[i], &error));
        assert_contains(error.message, "--text_template must be");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_are_read_as_they_are_printed),
        cmocka_unit_test(a_template_is_filled_with_the_cells),
        cmocka_unit_test(a_broken_template_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
