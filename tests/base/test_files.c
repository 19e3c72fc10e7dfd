#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/files.h"
#include "support/support.h"

static void check_content(const char *path, const char *expected) {
    Error error;
    Bytes content = {0};
    assert_ok(file_read(path, 100, &content, &error), error);
    assert_string_equal(bytes_text(&content), expected);
    bytes_free(&content);
}

static void paths_are_built_whole_or_not_at_all(void **state) {
    (void)state;
    Error error;
    Path path = {"a"};
    assert_ok(path_format(&path, &error, "%s/b", path.text), error);
    assert_false(path_format(&path, &error, "%*s", PATH_MAX, "x"));
    assert_string_equal(path.text, "a/b");
    assert_string_equal(path_name(path.text), "b");
    setenv("HOME", "/h", 1);
    setenv("XDG_CACHE_HOME", "", 1);
    assert_ok(path_user_cache(&path, &error), error);
    assert_string_equal(path.text, "/h/.cache");
    setenv("XDG_CACHE_HOME", "/c", 1);
    assert_ok(path_user_cache(&path, &error), error);
    assert_string_equal(path.text, "/c");
}

static void folders_are_checked_and_created(void **state) {
    (void)state;
    Error error;
    const char *deep = scratch_path("x/y//z/");
    assert_ok(folder_check_writable(deep, &error), error);
    assert_false(path_is_folder(scratch_path("x")));
    assert_ok(folder_create(deep, 0777, &error) && folder_create(deep, 0777, &error), error);
    assert_true(path_is_folder(deep) && !path_is_file(deep));
    scratch_write_text("plain", "");
    assert_false(folder_check_writable(scratch_path("plain/below"), &error));
    assert_contains(error.message, "'plain' is a file");
    assert_false(folder_create(scratch_path("plain/below"), 0777, &error));
}

static void files_are_read_and_mapped(void **state) {
    (void)state;
    Error error;
    Bytes content = {0};
    const char *path = scratch_write_text("five", "12345");
    assert_ok(file_read(path, 5, &content, &error), error);
    assert_false(file_read(path, 4, &content, &error));
    assert_contains(error.message, "over the limit");
    assert_false(file_read(scratch_path("."), 5, &content, &error));
    assert_int_equal(error.kind, ERROR_INPUT);
    bytes_free(&content);
    MappedFile mapped;
    assert_ok(file_map(path, &mapped, &error), error);
    assert_int_equal(mapped.size, 5);
    assert_memory_equal(mapped.data, "12345", 5);
    file_unmap(&mapped);
    assert_ok(file_map(scratch_write_text("empty", ""), &mapped, &error), error);
    assert_null(mapped.data);
    assert_false(file_map(scratch_path("."), &mapped, &error));
}

static void a_file_changes_only_on_commit(void **state) {
    (void)state;
    Error error;
    AtomicFile file;
    const char *path = scratch_write_text("atomic", "old");
    assert_ok(atomic_file_open(&file, path, &error), error);
    fputs("dropped", file.stream);
    atomic_file_discard(&file);
    assert_false(path_is_file(file.temporary.text));
    assert_ok(atomic_file_open(&file, path, &error), error);
    fputs("new", file.stream);
    fflush(file.stream);
    check_content(path, "old");
    assert_ok(atomic_file_commit(&file, &error), error);
    check_content(path, "new");
}

static void a_failed_write_keeps_the_old_file(void **state) {
    (void)state;
    Error error;
    AtomicFile file;
    const char *path = scratch_write_text("full", "old");
    assert_ok(atomic_file_open(&file, path, &error), error);
    struct rlimit usual;
    require(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    signal(SIGXFSZ, SIG_IGN);
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, usual.rlim_max}) == 0);
    fprintf(file.stream, "%100000s", "");
    bool committed = atomic_file_commit(&file, &error);
    require(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    assert_false(committed);
    assert_int_equal(error.kind, ERROR_RUN);
    assert_contains(error.message, "File too large");
    assert_false(path_is_file(file.temporary.text));
    check_content(path, "old");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_are_built_whole_or_not_at_all),
        cmocka_unit_test(folders_are_checked_and_created),
        cmocka_unit_test(files_are_read_and_mapped),
        cmocka_unit_test(a_file_changes_only_on_commit),
        cmocka_unit_test(a_failed_write_keeps_the_old_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
