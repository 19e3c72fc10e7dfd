#include <string.h>

#include "base/files.h"
#include "base/strings.h"
#include "options/names.h"
#include "support/support.h"

static void check_spelling(const OptionRow *row, Word name) {
    Flag flag;
    Error error;
    assert_ok(names_find_flag(name, &flag, &error), error);
    assert_string_equal(flag.row->name, row->name);
    assert_false(flag.negated);
}

static void rows_are_consistent(void **state) {
    (void)state;
    for (const OptionRow *row = OPTION_ROWS; row < OPTION_ROWS + OPTION_COUNT; row++) {
        check_spelling(row, (Word){row->name, (int)strlen(row->name)});
        const char *rest = row->old;
        for (Word old; words_next(&rest, &old);) {
            check_spelling(row, old);
        }
        bool is_number = row->type == OPTION_INTEGER || row->type == OPTION_REAL;
        require((row->type == OPTION_CHOICE) == (row->choices != NULL));
        require(!row->range || is_number);
        require(row->range || !is_number || !option_works(row));
        require(!(row->lacking || row->needless) || (row->choices && row->advice));
        require(!row->neutral || row->type >= OPTION_TEXT);
        require(!row->several || row->type == OPTION_PATH || row->type == OPTION_LIST);
        require(!row->secret || row->type == OPTION_TEXT); /* other types quote bad values */
        require(!string_ends_with(row->help, "."));
    }
}

static void help_shows_a_tasks_working_flags(void **state) {
    (void)state;
    Bytes help = {0};
    options_help("ner", &help);
    const char *text = bytes_text(&help);
    assert_contains(text,
                    "  --learning_rate NUMBER\n      The schedule's peak rate. Default: 5e-5.");
    assert_contains(text, "--label_all_tokens");
    assert_null(strstr(text, "--deepspeed"));
    for (; *text; text += strcspn(text, "\n") + 1) {
        assert_in_range(strcspn(text, "\n"), 0, 80);
    }
    bytes_truncate(&help, 0);
    options_help("mlm", &help);
    assert_null(strstr(bytes_text(&help), "--label_all_tokens"));
    bytes_free(&help);
}

static void the_manual_is_current(void **state) {
    (void)state;
    const char *path = fixture_path("../../docs/flags.md");
    Bytes expected = {0};
    Bytes found = {0};
    Error error;
    options_markdown(&expected);
    if (string_from_environment("PACKTRAIN_UPDATE_DOCS")) {
        assert_ok(file_write(path, expected.data, expected.size, &error), error);
    }
    assert_ok(file_read(path, 1 << 20, &found, &error), error);
    if (!string_equal(bytes_text(&found), bytes_text(&expected))) {
        fail_test(__FILE__, __LINE__,
                  "docs/flags.md is stale; run this test with PACKTRAIN_UPDATE_DOCS=1");
    }
    bytes_free(&expected);
    bytes_free(&found);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_consistent),
        cmocka_unit_test(help_shows_a_tasks_working_flags),
        cmocka_unit_test(the_manual_is_current),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
