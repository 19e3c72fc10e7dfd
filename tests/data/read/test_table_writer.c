#include <stdlib.h>

#include "base/random.h"
#include "data/read/reading.h"
#include "data/read/table_writer.h"
#include "support/support.h"

/* Releases the cells. */
static void write_row(FILE *stream, json_t *cells, char delimiter) {
    require(cells);
    table_write_row(stream, cells, delimiter);
    json_decref(cells);
}

static void only_cells_that_need_quotes_get_them(void **state) {
    (void)state;
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    require(stream);
    write_row(stream, json_pack("[ssssss]", "a;b", "c,d", "", "5\"", "e\rf", "g\nh"), ',');
    write_row(stream, json_pack("[ss]", "c,d", "a\tb"), '\t');
    write_row(stream, json_pack("[s]", ""), ',');
    fclose(stream);
    assert_string_equal(text, "a;b,\"c,d\",,\"5\"\"\",\"e\rf\",\"g\nh\"\nc,d\t\"a\tb\"\n\"\"\n");
    free(text);
}

static void random_cell(uint64_t key, Bytes *cell) {
    static const char *const pieces[] = {"a", "é", " ", "\"", ",", ";", "\t", "\n", "7", "\\"};
    for (uint64_t i = random_bits(key, 0) % 6; i; i--) {
        bytes_printf(cell, "%s", pieces[random_bits(key, i) % COUNT_OF(pieces)]);
    }
}

static void written_tables_are_read_back(void **state) {
    (void)state;
    const char *path = scratch_path("written.csv");
    for (uint64_t seed = 0; seed < 600; seed++) {
        char delimiter = ",;\t"[seed % 3];
        FILE *stream = fopen(path, "we");
        require(stream);
        write_row(stream, json_pack("[sss]", "text", "id", "label"), delimiter);
        Bytes expected = {0};
        size_t line = 2;
        for (uint64_t row = 0; row < 4; row++) {
            Bytes cells[2] = {{0}};
            random_cell(random_bits(seed, 2 * row), &cells[0]);
            random_cell(random_bits(seed, 2 * row + 1), &cells[1]);
            const char *texts[] = {bytes_text(&cells[0]), "x", bytes_text(&cells[1])};
            write_row(stream, json_pack("[sss]", texts[0], texts[1], texts[2]), delimiter);
            size_t at = expected.size;
            bytes_printf(&expected, "%zu:text=%s,id=x,label=%s;", line++, texts[0], texts[2]);
            for (; at < expected.size; at++) {
                line += expected.data[at] == '\n';
            }
            bytes_free(&cells[0]);
            bytes_free(&cells[1]);
        }
        fclose(stream);
        Reading reading = reading_of(path);
        assert_ok(!reading.failed, reading.error);
        assert_string_equal(bytes_text(&reading.records), expected.data);
        reading_free(&reading);
        bytes_free(&expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_cells_that_need_quotes_get_them),
        cmocka_unit_test(written_tables_are_read_back),
    };
    reading_expect(CONTENT_TABLE);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
