#include "support/support.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/files.h"
#include "base/strings.h"

static Arena paths;
static char *scratch_folder;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_scratch(void) {
    nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name) {
    if (!scratch_folder) {
        const char *parent = string_from_environment("TMPDIR");
        scratch_folder = arena_printf(&paths, "%s/packtrain-test-XXXXXX", parent ? parent : "/tmp");
        require(scratch_folder && mkdtemp(scratch_folder));
        atexit(remove_scratch);
    }
    return arena_printf(&paths, "%s/%s", scratch_folder, name);
}

const char *scratch_write(const char *name, const void *data, size_t size) {
    Error error;
    const char *path = scratch_path(name);
    const char *parent = arena_copy(&paths, path, (size_t)(path_name(path) - path));
    assert_ok(folder_create(parent, 0777, &error) && file_write(path, data, size, &error), error);
    return path;
}

const char *scratch_write_text(const char *name, const char *text) {
    return scratch_write(name, text, strlen(text));
}

const char *fixture_path(const char *name) {
    return arena_printf(&paths, "%s/fixtures/%s", TESTS_DIR, name);
}

static void record(void *lines, const Event *event) {
    if (event->kind == EVENT_NOTE || event->kind == EVENT_WARNING) {
        bytes_printf(lines, "%s\n", event->text);
    }
}

Listener recording_listener(Bytes *lines) {
    return (Listener){record, lines};
}

void fail_test(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

void check_contains(const char *text, const char *part, const char *file, int line) {
    if (!strstr(text, part)) {
        fail_test(file, line, "\"%s\" does not contain \"%s\"", text, part);
    }
}

void check_near(double value, double expected, double tolerance, const char *file, int line) {
    if (!(fabs(value - expected) <= tolerance)) {
        fail_test(file, line, "%.9g is not within %g of %.9g", value, tolerance, expected);
    }
}
