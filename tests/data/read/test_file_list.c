#include <unistd.h>

#include "data/read/file_list.h"
#include "data/read/reader.h"
#include "support/support.h"

static void enter_folder_of_files(void) {
    scratch_write_text("b.csv", "text,label\nb,1\n");
    scratch_write_text("a.csv", "label;text\n\n0;a\n");
    scratch_write_text("a.csv,b.csv", "");
    scratch_write_text("[c].jsonl", "{\"text\": \"c\"}\n");
    scratch_write_text("folder.csv/empty.txt", "");
    require(chdir(scratch_path(".")) == 0);
}

static void names_lists_and_patterns_are_expanded(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"b.csv\na.csv\n", "b.csv|a.csv|"},
        {"b.csv, a.csv,", "b.csv|a.csv|"},
        {"a.csv,b.csv", "a.csv,b.csv|"},
        {"*.csv", "a.csv|a.csv,b.csv|b.csv|"},
        {"[c].jsonl,[ba].csv\n*/*", "[c].jsonl|a.csv|b.csv|folder.csv/empty.txt|"},
    };
    enter_folder_of_files();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        FileList list;
        Bytes joined = {0};
        assert_ok(file_list_expand(cases[i][0], &list, &error), error);
        for (size_t j = 0; j < list.count; j++) {
            bytes_printf(&joined, "%s|", list.paths[j]);
        }
        assert_string_equal(bytes_text(&joined), cases[i][1]);
        bytes_free(&joined);
        file_list_free(&list);
    }
}

static void what_names_no_file_is_an_input_error(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"a.csv\nd.csv", "d.csv: cannot read the file: No such file"},
        {"a.csv,d.csv", "'a.csv,d.csv' is neither a file nor a list of files: d.csv: "},
        {"a.csv\nf*", "f*: no file has this name or matches it"},
        {"folder.csv", "Is a directory"},
        {"", "names no data file"},
    };
    enter_folder_of_files();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        FileList list;
        require(!file_list_expand(cases[i][0], &list, &error) && !list.count);
        assert_int_equal(error.kind, ERROR_INPUT);
        assert_contains(error.message, cases[i][1]);
    }
}

static void each_file_has_its_own_format_and_a_lasting_path(void **state) {
    (void)state;
    enter_folder_of_files();
    Error error;
    FileList list;
    assert_ok(file_list_expand("?.csv\n*/*\n[c].jsonl", &list, &error), error);
    Record records[4] = {{0}};
    size_t count = 0;
    Bytes seen = {0};
    for (size_t i = 0; i < list.count; i++) {
        Reader *reader =
            reader_open((ReadRequest){.path = list.paths[i], .content = CONTENT_TABLE}, &error);
        assert_ok(reader, error);
        while (count < 4 && reader_next(reader, &records[count], &error) == READ_RECORD) {
            bytes_printf(&seen, "%s|", json_string_value(record_field(&records[count++], "text")));
        }
        assert_int_equal(reader_next(reader, &(Record){0}, &error), READ_END);
        reader_close(reader);
    }
    assert_int_equal(count, 3);
    for (size_t i = 0; i < 3; i++) {
        bytes_printf(&seen, "%s:%zu|", records[i].path, records[i].line);
    }
    assert_string_equal(seen.data, "a|b|c|a.csv:3|b.csv:2|[c].jsonl:1|");
    bytes_free(&seen);
    file_list_free(&list);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_lists_and_patterns_are_expanded),
        cmocka_unit_test(what_names_no_file_is_an_input_error),
        cmocka_unit_test(each_file_has_its_own_format_and_a_lasting_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
