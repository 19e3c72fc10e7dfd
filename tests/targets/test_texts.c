/* Builds every row's programs for each accelerator, which needs no compiler. Given a FOLDER, it
 * leaves them there as "PLATFORM-DEVICES ROW_NAME KIND.mlir", for test_stablehlo.py. */
#include "base/files.h"
#include "rows.h"
#include "support/support.h"

static const char *folder;

static void write_text(const ProgramRow *row, const ProgramSpec *spec, ProgramKind kind,
                       Platform platform, int devices) {
    Error error;
    Path path;
    Bytes name = row_name(row);
    Bytes text = row_program(row, spec, kind, devices).text;
    assert_ok(!folder || (path_format(&path, &error, "%s/%s-%d %s %s.mlir", folder,
                                      platform_name(platform), devices, bytes_text(&name),
                                      SIGNATURES[kind].name) &&
                          file_write(path.text, text.data, text.size, &error)),
              error);
    bytes_free(&text);
    bytes_free(&name);
}

static void write_rows(Platform platform, int devices) {
    for (const ProgramRow *row = ROWS; row < ROWS + ROW_COUNT; row++) {
        if (!row_suits(row, platform)) {
            continue;
        }
        TinyRun run = row_open(row, platform, devices);
        for (ProgramKind kind = 0; kind < PROGRAM_COUNT; kind++) {
            if (program_devices(&run.plan.spec, kind) > 0) {
                write_text(row, &run.plan.spec, kind, platform, devices);
            }
        }
        tiny_run_close(&run);
    }
}

static void for_one_tpu_core(void **state) {
    (void)state;
    write_rows(PLATFORM_TPU, 1);
}

static void for_eight_tpu_cores(void **state) {
    (void)state;
    write_rows(PLATFORM_TPU, 8);
}

static void for_eight_gpus(void **state) {
    (void)state;
    write_rows(PLATFORM_CUDA, 8);
}

int main(int argc, char **argv) {
    folder = argc > 1 ? argv[1] : NULL;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(for_one_tpu_core),
        cmocka_unit_test(for_eight_tpu_cores),
        cmocka_unit_test(for_eight_gpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
