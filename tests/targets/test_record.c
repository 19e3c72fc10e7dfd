/* Whether the TPU programs are still the very ones that libtpu last compiled. This needs no libtpu.
 * With the argument `write`, it records the present ones: only after they have compiled. */
#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/hash.h"
#include "rows.h"
#include "support/support.h"

#define RECORD "targets/compiled.txt"

static void describe_row(const ProgramRow *row, Bytes *record) {
    Error error;
    TinyRun run = row_open(row, PLATFORM_TPU, 8);
    Hash hash = hash_start(HASH_XXH3);
    for (ProgramKind kind = 0; kind < PROGRAM_COUNT; kind++) {
        if (program_devices(&run.plan.spec, kind) > 0) {
            ProgramSource source;
            assert_ok(build_program(&run.plan.spec, kind, &source, &error), error);
            hash_add(&hash, source.text.data, source.text.size);
            bytes_free(&source.text);
        }
    }
    Digest digest;
    assert_ok(hash_finish(&hash, &digest, &error), error);
    Bytes name = row_name(row);
    bytes_printf(record, "%s %s\n", digest.hex, bytes_text(&name));
    bytes_free(&name);
    tiny_run_close(&run);
}

static Bytes describe_rows(void) {
    Bytes record = {0};
    for (const ProgramRow *row = ROWS; row < ROWS + ROW_COUNT; row++) {
        if (row->usual) {
            describe_row(row, &record);
        }
    }
    return record;
}

static void the_programs_are_those_that_libtpu_compiled(void **state) {
    (void)state;
    Error error;
    Bytes recorded = {0};
    assert_ok(file_read(fixture_path(RECORD), 1 << 20, &recorded, &error), error);
    Bytes present = describe_rows();
    if (strcmp(bytes_text(&recorded), bytes_text(&present)) != 0) {
        fail_test(__FILE__, __LINE__, "they have changed, so run `make test-targets`; now:\n%s",
                  bytes_text(&present));
    }
    bytes_free(&recorded);
    bytes_free(&present);
}

static void the_record_is_written(void **state) {
    (void)state;
    Error error;
    Bytes present = describe_rows();
    assert_ok(file_write(fixture_path(RECORD), present.data, present.size, &error), error);
    bytes_free(&present);
}

int main(int argc, char **argv) {
    const struct CMUnitTest checks[] = {
        cmocka_unit_test(the_programs_are_those_that_libtpu_compiled)};
    const struct CMUnitTest writes[] = {cmocka_unit_test(the_record_is_written)};
    return argc > 1 && strcmp(argv[1], "write") == 0 ? cmocka_run_group_tests(writes, NULL, NULL)
                                                     : cmocka_run_group_tests(checks, NULL, NULL);
}
