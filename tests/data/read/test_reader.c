#include "data/read/reader.h"
#include "data/read/reading.h"
#include "support/support.h"

static void tables_and_prose_are_refused_rather_than_misread(void **state) {
    (void)state;
    static const char expected[] = "looks like a CSV or TSV table or plain text";
    static const FileCase cases[] = {
        {"a.csv", "text,label\nnull,NA\n007,EU\n", expected},
        {"a.CSV", "red kite\nblue door\n", expected},
        {"a.csv", "sentence_id,text,label\n1,a fine film,1\n2,rather dull,0\n", expected},
        {"a.csv", "group,word,tag\n1,Oslo,B-LOC\n2,Yes,O\n", expected},
        {"a.tsv", "text\tlabel\ngood\t1\nbad\t0\n", expected},
        {"a.txt", "a fine film\t1\nrather dull\t0\n", expected},
        {"a.txt", "group\tword\ttag\n1\tOslo\tB-LOC\n1\tis\tO\n1\tbig\tO\n1\tnow\tO\n2\tYes\tO\n",
         expected},
        {"a.txt", "d1 Oslo B-LOC\nd1 is O\nd1 big O\n\nd1 Yes O\n", expected},
        {"a.txt", "The kite is red.\n\nIt flies.\nNobody knows where it lands.\n", expected},
        {"a.txt", "One line of prose", expected},
    };
    check_refusals(cases, COUNT_OF(cases));
}

static void a_missing_file_and_a_folder_are_input_errors(void **state) {
    (void)state;
    check_refused(scratch_path("absent.conll"), "No such file");
    check_refused(scratch_path("."), "Is a directory");
}

static Reader *open_at_first_record(const char *content, Record *record) {
    Error error;
    Reader *reader = reader_open((ReadRequest){.files = scratch_write_text("a", content)}, &error);
    assert_ok(reader && reader_next(reader, record, &error) == READ_RECORD, error);
    return reader;
}

static void fields_are_found_by_a_near_name_only_when_it_is_the_only_one(void **state) {
    (void)state;
    Record record;
    Reader *reader = open_at_first_record("\n{\" Tokens \": 1, \"tag\": 2, \"TAG\": 3}", &record);
    assert_int_equal(json_integer_value(record_field(&record, "tokens")), 1);
    assert_int_equal(json_integer_value(record_field(&record, "TAG")), 3);
    assert_null(record_field(&record, "Tag"));
    assert_null(record_field(&record, "token"));
    assert_int_equal(record_item_line(&record, 5), 2);
    reader_close(reader);
}

static void json_whose_texts_look_like_tags_is_still_json(void **state) {
    (void)state;
    Record record;
    Reader *reader = open_at_first_record("{\"text\": \"Type O blood\", \"tokens\": [\"a\"]}\n"
                                          "{\"text\": \"Big O notation\", \"tokens\": [\"b\"]}\n",
                                          &record);
    assert_string_equal(json_string_value(record_field(&record, "text")), "Type O blood");
    reader_close(reader);
}

static void words_have_their_own_lines_and_a_failure_is_final(void **state) {
    (void)state;
    Record record;
    Reader *reader = open_at_first_record("# id = 1\na O\nb O\n\nc\n\nd O\n", &record);
    assert_int_equal(record_item_line(&record, 1), 3);
    for (int i = 0; i < 2; i++) {
        Error error = {0};
        assert_int_equal(reader_next(reader, &record, &error), READ_FAILED);
        assert_contains(error.message, ":5: ");
    }
    reader_close(reader);
}

static void the_text_column_is_found_by_name_and_then_by_content(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"{\"title\": \"a b\", \"TEXT\": \"\"}", "TEXT"},
        {"{\"id\": \"x y\", \"by\": \"me\", \"Comment Text\": \"7\"}", "Comment Text"},
        {"{\"sentence1\": \"a\", \"sentence2\": \"b\"}", "sentence1"},
        {"{\"HITId\": \"x\", \"n\": \"-1.5e3\", \"key\": \"9f3a\", \"label\": \"good\", "
         "\"note\": \"\", \"valid\": \"so good\", \"more\": \"b c\"}",
         "valid"},
        {"{\"id\": \"a\", \"0\": \" \"}", "0"},
        {"{\"row_id\": \"a\", \"n\": \"007\", \"text\": [\"a\"]}", "none"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Record record;
        Reader *reader = open_at_first_record(cases[i][0], &record);
        const char *key = record_text_column(&record);
        assert_string_equal(key ? key : "none", cases[i][1]);
        reader_close(reader);
    }
}

static void damaged_files_are_read_or_refused_with_their_name(void **state) {
    (void)state;
    static const char *const samples[] = {
        "word\ttag\n-DOCSTART-\tO\n\n# id = 1\nŁódź\tB-LOC\n\"\"\"\"\tO\n\n#\tO\n",
        "1 a X O\n2 b X B-Y\n\n1 c X O\n",
        "{\"v\": 1, \"data\": [{\"t\": [\"a\"]},\n{\"t\": [\"\\u00e9\"]}]}",
        "[{\"t\": 1}, {}]\n{\"t\": [[]]}\n",
    };
    check_damaged_copies("damaged", samples, COUNT_OF(samples));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_and_prose_are_refused_rather_than_misread),
        cmocka_unit_test(a_missing_file_and_a_folder_are_input_errors),
        cmocka_unit_test(fields_are_found_by_a_near_name_only_when_it_is_the_only_one),
        cmocka_unit_test(json_whose_texts_look_like_tags_is_still_json),
        cmocka_unit_test(words_have_their_own_lines_and_a_failure_is_final),
        cmocka_unit_test(the_text_column_is_found_by_name_and_then_by_content),
        cmocka_unit_test(damaged_files_are_read_or_refused_with_their_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
