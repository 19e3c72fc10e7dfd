#include "data/read/lines.h"
#include "data/read/reading.h"
#include "support/support.h"

#define LITERAL(text) text, sizeof(text) - 1

typedef struct {
    const char *content;
    size_t size;
    const char *expected;
} RawCase;

/* Expects the lines, each followed by a bar. */
static void check_lines(RawCase file, const char *encoding) {
    Error error;
    Lines lines;
    Bytes joined = {0};
    assert_ok(lines_open(&lines, scratch_write("lines", file.content, file.size), encoding, &error),
              error);
    for (size_t number = 1;; number++) {
        Line line;
        assert_ok(lines_next(&lines, &line, &error), error);
        if (!line.text) {
            break;
        }
        assert_int_equal(line.number, number);
        bytes_printf(&joined, "%s|", line.text);
    }
    assert_string_equal(bytes_text(&joined), file.expected);
    lines_close(&lines);
    bytes_free(&joined);
}

static void encodings_and_line_ends_give_the_same_lines(void **state) {
    (void)state;
    static const char expected[] = "aé||😀 b|";
    static const RawCase cases[] = {
        {LITERAL("aé\n\n😀 b\n"), expected},
        {LITERAL("aé\n\n😀 b"), expected},
        {LITERAL("aé\r\n\r\n😀 b\r\n"), expected},
        {LITERAL("aé\r\r😀 b\r"), expected},
        {LITERAL("aé\r\r\n\r\r\n😀 b\r\r\n"), expected},
        {LITERAL("\ufeffaé\r\n\n😀 b\r"), expected},
        {LITERAL("\xff\xfe\x61\0\xe9\0\r\0\n\0\n\0\x3d\xd8\0\xde \0b\0"), expected},
        {LITERAL("\xfe\xff\0a\0\xe9\0\n\0\n\xd8\x3d\xde\0\0 \0b"), expected},
        {LITERAL("\xff\xfe\0\0x\0\0\0"), "x|"},
        {LITERAL("\0\0\xfe\xff\0\0\0x"), "x|"},
        {LITERAL("a\ufeff\u2028b\r\r\r\rc"), "a\ufeff\u2028b||||c|"},
        {LITERAL("\ufeff"), ""},
        {LITERAL(""), ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check_lines(cases[i], NULL);
    }
}

static void characters_and_line_ends_survive_a_chunk_boundary(void **state) {
    (void)state;
    for (size_t back = 0; back < 20; back++) {
        for (size_t width = 1; width <= 2; width++) {
            Bytes content = {0};
            Bytes expected = {0};
            size_t padding = DECODER_CHUNK_BYTES / width - back;
            for (size_t i = 0; i < padding; i++) {
                bytes_append(&content, "x", width);
            }
            if (width == 1) {
                bytes_append(&content, LITERAL("😀\r\n😀\r\r\n"));
            } else {
                bytes_append(&content, LITERAL("\x3d\xd8\0\xde\r\0\n\0\x3d\xd8\0\xde\r\0"));
            }
            append_repeated(&expected, "x", padding);
            bytes_printf(&expected, "😀|😀|");
            check_lines((RawCase){content.data, content.size, expected.data},
                        width == 1 ? NULL : "utf-16le");
            bytes_free(&content);
            bytes_free(&expected);
        }
    }
}

static void the_named_encoding_holds_unless_the_file_has_a_mark(void **state) {
    (void)state;
    check_lines((RawCase){LITERAL("\xa3\xf3\x64\x9f"), "Łódź|"}, "cp1250");
    check_lines((RawCase){LITERAL("\xb1\xb1\xbe\xa9"), "北京|"}, "GBK");
    check_lines((RawCase){LITERAL("\xf9\xec\xe5\xed"), "שלום|"}, "cp1255");
    check_lines((RawCase){LITERAL("\0a\0\n\0c"), "a|c|"}, "utf-16be");
    check_lines((RawCase){LITERAL("\ufeffé"), "é|"}, "cp1252");
    check_lines((RawCase){LITERAL("\xff\xfe\xe9\0"), "é|"}, "cp1252");
    reading_state("cp1252", HEADER_UNKNOWN);
    check_refused(scratch_write_text("a", "a O\n\x81 O\n"), ":2: not valid cp1252");
    reading_state("klingon", HEADER_UNKNOWN);
    check_refused(scratch_write_text("a", "\ufeffa O\n"), "'klingon' is no encoding");
    reading_state(NULL, HEADER_UNKNOWN);
}

static void text_may_grow_many_times_as_it_is_converted(void **state) {
    (void)state;
    static const char *const cases[][3] = {{"cp1252", "\x80", "€"}, {"TSCII", "\x82", "ஸ்ரீ"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Bytes content = {0};
        Bytes expected = {0};
        append_repeated(&content, cases[i][1], DECODER_CHUNK_BYTES + 1);
        append_repeated(&expected, cases[i][2], DECODER_CHUNK_BYTES + 1);
        append_repeated(&expected, "|", 1);
        check_lines((RawCase){content.data, content.size, expected.data}, cases[i][0]);
        bytes_free(&content);
        bytes_free(&expected);
    }
}

static void damaged_text_and_binary_files_are_named(void **state) {
    (void)state;
    static const RawCase cases[] = {
        {LITERAL("é O\ncaf\xe9 O\n"),
         ":2: not valid UTF-8; name the file's encoding, as in --encoding cp"},
        {LITERAL("\ufeffa O\ncaf\xe9 O\n"), ":2: not valid UTF-8; repair the line"},
        {LITERAL("caf\xe9 O\né O\n"), ":1: not valid UTF-8"},
        {LITERAL("a O\ntea\xe2\x80"), ":2: not valid UTF-8"},
        {LITERAL("a O\r\rtea\xe3\x81"), ":3: not valid UTF-8"},
        {LITERAL("a O\n\xf4\x90\x80\x80 O\n"), ":2: not valid UTF-8"},
        {LITERAL("é\xed\xa0\x80 O\n"), ":1: not valid UTF-8"},
        {LITERAL("é\xc0\xaf O\n"), ":1: not valid UTF-8"},
        {LITERAL("a O\r\nb\0 O\n"), ":2: the line holds a NUL"},
        {LITERAL("\xff\xfe\n\0\x3d\xd8x\0"), ":2: not valid UTF-16"},
        {LITERAL("\xff\xfex\0y"), ":1: not valid UTF-16"},
        {LITERAL("a\0b\0"), "--encoding utf-16le"},
        {LITERAL("\x1f\x8b\x08\0"), "gzip"},
        {LITERAL("PK\x03\x04\x14\0"), "cannot read the zip archive"},
        {LITERAL("```csv\ntext\na\n```\n"), "Markdown"},
        {LITERAL("PAR1\x15\x04"), "Parquet"},
        {LITERAL("version https://git-lfs.github.com/spec/v1\nsize 12\n"), "git lfs pull"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check_refused(scratch_write("damaged", cases[i].content, cases[i].size), cases[i].expected);
    }
}

static void damage_far_into_a_file_has_its_true_line(void **state) {
    (void)state;
    Bytes content = {0};
    append_repeated(&content, "wörd O\r\n\r\n", 40000);
    bytes_printf(&content, "\xff O\n");
    check_refused(scratch_write_text("late", content.data), ":80001: not valid UTF-8");
    bytes_free(&content);
}

static void a_line_over_the_limit_is_refused(void **state) {
    (void)state;
    Bytes content = {0};
    bytes_printf(&content, "a O\n%*s\n", RECORD_LIMIT_BYTES + 1, "b O");
    check_refused(scratch_write_text("long", content.data), ":2: the line is over the limit");
    bytes_free(&content);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encodings_and_line_ends_give_the_same_lines),
        cmocka_unit_test(characters_and_line_ends_survive_a_chunk_boundary),
        cmocka_unit_test(the_named_encoding_holds_unless_the_file_has_a_mark),
        cmocka_unit_test(text_may_grow_many_times_as_it_is_converted),
        cmocka_unit_test(damaged_text_and_binary_files_are_named),
        cmocka_unit_test(damage_far_into_a_file_has_its_true_line),
        cmocka_unit_test(a_line_over_the_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
