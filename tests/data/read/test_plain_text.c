#include "data/read/lines.h"
#include "data/read/reading.h"
#include "support/support.h"

static void every_line_is_a_record_as_it_stands(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a.raw", "\ufeff \r\n = a = \r\n\r\n\"b\tc",
         "1:text= ;2:text= = a = ;3:text=;4:text=\"b\tc;"},
        {"a.TXT", "{\"text\": 1}\n", "1:text={\"text\": 1};"},
        {"a.txt", "text,label\na,1\n", "1:text=text,label;2:text=a,1;"},
        {"a.en", "Oslo O\nrocks O\n", "1:text=Oslo O;2:text=rocks O;"},
        {"a.en", "a,b\nc,d\n", "1:text=a,b;2:text=c,d;"},
        {"a.en", "Question, please\nNo\n", "1:text=Question, please;2:text=No;"},
        {"a.wiki", "[[Oslo]] rocks\n", "1:text=[[Oslo]] rocks;"},
        {"a", "[\"Go\", he said]\n", "1:text=[\"Go\", he said];"},
        {"a.txt", "", ""},
    };
    reading_expect(CONTENT_TEXT);
    check_records(cases, COUNT_OF(cases));
}

static void named_or_evident_tables_and_json_are_not_text(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a.csv", "text\n\"a, b\"\n", "2:text=a, b;"},
        {"a", "id\ttext\n1\ta\n", "2:id=1,text=a;"},
        {"a", "{\"text\": \"a\"}\n", "1:text=a;"},
        {"a", "[\"a\",\n\"b\"]", "1:text=a;2:text=b;"},
        {"a.jsonl", "\"a\"\n\"b\"\n", "1:text=a;2:text=b;"},
        {"a.csv", "[{\"text\": \"a\"}]", "1:text=a;"},
    };
    static const FileCase faults[] = {
        {"a", "{\"text\": a}\n", ":1: not valid JSON"},
        {"a.json", "[1]", "such as {\"text\""},
        {"a.json", "{\"text\": [\"a\"], \"label\": [1]}", "a table's columns"},
    };
    for (Content content = CONTENT_TABLE; content <= CONTENT_TEXT; content++) {
        reading_expect(content);
        check_records(cases, COUNT_OF(cases));
        check_refusals(faults, COUNT_OF(faults));
    }
}

static void a_file_without_line_ends_meets_the_limit(void **state) {
    (void)state;
    Bytes content = {0};
    append_repeated(&content, "many words, ", RECORD_LIMIT_BYTES / 10);
    reading_expect(CONTENT_TEXT);
    check_refused(scratch_write_text("long.txt", content.data), ":1: the line is over the limit");
    bytes_free(&content);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_line_is_a_record_as_it_stands),
        cmocka_unit_test(named_or_evident_tables_and_json_are_not_text),
        cmocka_unit_test(a_file_without_line_ends_meets_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
