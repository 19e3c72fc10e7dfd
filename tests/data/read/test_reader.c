#include "data/read/reader.h"
#include "data/read/reading.h"
#include "support/support.h"

static void what_holds_no_tagged_words_is_a_table_or_text(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a.csv", "text,label\nnull,NA\n007,EU\n", "2:text=null,label=NA;3:text=007,label=EU;"},
        {"a.csv", "tokens,tags\n\"['a', 'b']\",\"['O', 'O']\"\n",
         "2:tokens=['a', 'b'],tags=['O', 'O'];"},
        {"a.csv", "sent,tokens,tags\n1,\"['a','b']\",\"['O','O']\"\n",
         "2:sent=1,tokens=['a','b'],tags=['O','O'];"},
        {"a.tsv", "tokens\ttags\nOslo rocks\tB-LOC O\n", "2:tokens=Oslo rocks,tags=B-LOC O;"},
        {"a.csv", "sentence_id,text\n1,a fine film\n", "2:sentence_id=1,text=a fine film;"},
        {"a.csv", "text\nOslo rocks\nSo does Rome\n", "2:text=Oslo rocks;3:text=So does Rome;"},
        {"a.csv", "group,word,tag\n1,Oslo,B-LOC\n", "2:group=1,word=Oslo,tag=B-LOC;"},
        {"a.tsv", "text\tlabel\ngood\t1\nbad\t0\n", "2:text=good,label=1;3:text=bad,label=0;"},
        {"a.txt", "d1 a O\nd1 b O\nd1 c O\n", "1:text=d1 a O;2:text=d1 b O;3:text=d1 c O;"},
        {"a.txt", "The kite is red.\n\nIt flies.\n", "1:text=The kite is red.;3:text=It flies.;"},
        {"a.txt", "One line of prose", "1:text=One line of prose;"},
    };
    check_records(cases, COUNT_OF(cases));
    reading_expect(CONTENT_SENTENCES_OR_TEXT);
    check_records(cases, COUNT_OF(cases));
    reading_expect(CONTENT_SENTENCES);
}

static void a_test_file_is_text_unless_it_shows_columns(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a.txt", "Flights Berlin-Munich,Vienna\n", "1:text=Flights Berlin-Munich,Vienna;"},
        {"a.txt", "Hello Oslo\nBye Rome\n\n", "1:text=Hello Oslo;2:text=Bye Rome;"},
        {"a.txt", "Oslo,Rome\nUlm,Kiel\n", "1:text=Oslo,Rome;2:text=Ulm,Kiel;"},
        {"a.txt", "He took a U-turn\nWhy not\n", "1:text=He took a U-turn;2:text=Why not;"},
        {"a.txt", "我爱北京\n他在上海\n", "1:text=我爱北京;2:text=他在上海;"},
        {"a.txt", "我爱北京\n\n他在上海\n\n", "1:text=我爱北京;3:text=他在上海;"},
        {"a.txt", "我住在北京。\n他在上海工作。\n\n好\n",
         "1:text=我住在北京。;2:text=他在上海工作。;4:text=好;"},
        {"a.txt", "我\n爱\n北京\n\n好\n", "1:tokens=我|爱|北京;5:tokens=好;"},
        {"a.txt", "Oslo\nrocks\n\n", "1:tokens=Oslo|rocks;"},
        {"a.conll", "Oslo\nrocks", "1:tokens=Oslo|rocks;"},
        {"a.txt", "Oslo B-LOC\n", "1:tokens=Oslo,ner_tags=B-LOC;"},
        {"a.txt", "Oslo 5\nrocks 0\n\nYes 0\n",
         "1:tokens=Oslo|rocks,ner_tags=5|0;4:tokens=Yes,ner_tags=0;"},
    };
    reading_expect(CONTENT_SENTENCES_OR_TEXT);
    check_records(cases, COUNT_OF(cases));
    reading_expect(CONTENT_SENTENCES);
}

static void a_missing_file_and_a_folder_are_input_errors(void **state) {
    (void)state;
    check_refused(scratch_path("absent.conll"), "No such file");
    check_refused(scratch_path("."), "Is a directory");
}

static Reader *open_at_first_record(const char *content, Record *record) {
    Error error;
    Reader *reader = reader_open((ReadRequest){.path = scratch_write_text("a", content)}, &error);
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
        cmocka_unit_test(what_holds_no_tagged_words_is_a_table_or_text),
        cmocka_unit_test(a_test_file_is_text_unless_it_shows_columns),
        cmocka_unit_test(a_missing_file_and_a_folder_are_input_errors),
        cmocka_unit_test(fields_are_found_by_a_near_name_only_when_it_is_the_only_one),
        cmocka_unit_test(json_whose_texts_look_like_tags_is_still_json),
        cmocka_unit_test(words_have_their_own_lines_and_a_failure_is_final),
        cmocka_unit_test(damaged_files_are_read_or_refused_with_their_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
