#include <zlib.h>

#include "base/files.h"
#include "base/random.h"
#include "data/read/reading.h"
#include "support/support.h"

static void append_member(Bytes *packed, const char *text) {
    const char *path = scratch_path("member");
    gzFile file = gzopen(path, "wb");
    require(file && gzputs(file, text) >= 0 && gzclose(file) == Z_OK);
    Error error;
    assert_ok(file_read(path, SIZE_MAX / 2, packed, &error), error);
}

static void check_packed(const char *name, const Bytes *packed, const char *expected) {
    Reading reading = reading_of(scratch_write(name, packed->data, packed->size));
    assert_ok(!reading.failed, reading.error);
    assert_string_equal(bytes_text(&reading.records), expected);
    reading_free(&reading);
}

static void the_format_comes_from_the_name_without_gz(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a.csv.GZ", "a,b\nc,1\n", "2:a=c,b=1;"},
        {"a.csv", "a,b\nc,1\n", "2:a=c,b=1;"},
        {"a.txt.gz", "{\"a\": 1}\n", "1:text={\"a\": 1};"},
        {"a.gz", "{\"a\": \"b\"}\n", "1:a=b;"},
        {"a.gz", "", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Bytes packed = {0};
        append_member(&packed, cases[i].content);
        check_packed(cases[i].name, &packed, cases[i].expected);
        bytes_free(&packed);
    }
    check_records(&(FileCase){"unpacked.txt.gz", "a\n", "1:text=a;"}, 1);
}

static void members_are_joined_and_only_zeros_may_follow(void **state) {
    (void)state;
    Bytes packed = {0};
    append_member(&packed, "a\n\xc3");
    append_member(&packed, "");
    append_member(&packed, "\xa9\n");
    bytes_append(&packed, "\0\0\0", 3);
    check_packed("a.gz", &packed, "1:text=a;2:text=é;");
    bytes_printf(&packed, "more text");
    check_refused(scratch_write("a.gz", packed.data, packed.size), "gzip file is damaged");
    bytes_free(&packed);
}

static void a_large_file_is_read_whole_and_any_damage_is_named(void **state) {
    (void)state;
    Bytes text = {0};
    Bytes expected = {0};
    for (size_t i = 1; i <= 20000; i++) {
        size_t word = random_bits(0, i);
        bytes_printf(&text, "é%zx\n", word);
        bytes_printf(&expected, "%zu:text=é%zx;", i, word);
    }
    Bytes packed = {0};
    append_member(&packed, text.data);
    check_packed("a.txt.gz", &packed, expected.data);
    for (uint64_t seed = 0; seed < 20; seed++) {
        size_t at = packed.size - 1 - (seed < 8 ? seed : random_bits(seed, 0) % (packed.size - 10));
        check_refused(scratch_write("cut.txt.gz", packed.data, at), "cut short");
        packed.data[at] ^= 0x55;
        check_refused(scratch_write("bad.txt.gz", packed.data, packed.size),
                      "gzip file is damaged");
        packed.data[at] ^= 0x55;
    }
    bytes_free(&text);
    bytes_free(&expected);
    bytes_free(&packed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_format_comes_from_the_name_without_gz),
        cmocka_unit_test(members_are_joined_and_only_zeros_may_follow),
        cmocka_unit_test(a_large_file_is_read_whole_and_any_damage_is_named),
    };
    reading_expect(CONTENT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
