#include "data/read/reading.h"
#include "data/read/table_row.h"
#include "support/support.h"

/* In quadratic time this row takes many minutes. */
static void a_long_run_of_tabs_is_split_in_one_pass(void **state) {
    (void)state;
    enum { RUNS = 1024 * 1024 };
    Bytes text = {0};
    append_repeated(&text, "       \t", RUNS);
    bytes_printf(&text, "a\t\" \t\"\t\n");
    TableRow row = {0};
    table_row_split(&row, text.data, (TableSyntax){.delimiter = '\t'});
    assert_int_equal(row.count, RUNS + 3);
    assert_int_equal(row.filled, 1);
    assert_int_equal(row.size, text.size);
    bytes_free(&row.cells);
    bytes_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_long_run_of_tabs_is_split_in_one_pass)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
