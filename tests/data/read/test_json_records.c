#include "data/read/format.h"
#include "data/read/reading.h"
#include "support/support.h"

#define A "{\"t\": [\"a\", \"}\\\"\"]}"
#define B "{\"t\": [\"\\u00e9\"]}"
#define READ_A ":t=a|}\";"
#define READ_B ":t=é;"

static void each_arrangement_gives_the_records_and_their_lines(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a.jsonl", A "\n" B "\n", "1" READ_A "2" READ_B},
        {"a.txt", "\ufeff\r\n" A "\r\n \r\n\ufeff" B, "2" READ_A "4" READ_B},
        {"a.conll", A B, "1" READ_A "1" READ_B},
        {"a", A ",\n" B ",\n", "1" READ_A "2" READ_B},
        {"a", "[" A ", " B "]", "1" READ_A "1" READ_B},
        {"a", "[\n" A ",\n\n" B ",\n]\n", "2" READ_A "4" READ_B},
        {"a", "[" A "]\n[" B "]", "1" READ_A "2" READ_B},
        {"a", "{\n \"t\": [\n  \"x\"\n ]\n}\n{\n \"t\": \"y\"\n}\n", "1:t=x;6:t=y;"},
        {"a", "{\"v\": 1.5,\n\"labels\": [\"O\"],\n\"data\": [\n" A ",\n" B "],\n\"n\": 2}",
         "4" READ_A "5" READ_B},
        {"a", "{\"train\": [" A "]}", "1" READ_A},
        {"a", "{\"text\": \"x\", \"spans\": [{}]}", "1:text=x,spans=?;"},
        {"a", "{\"data\": [{}]}\n{\"data\": [{}]}", "1:data=?;2:data=?;"},
        {"a", "{\"data\": []}", ""},
        {"a", "[]", ""},
        {"a.json", "", ""},
    };
    check_records(cases, COUNT_OF(cases));
    check_notes(&(FileCase){"a", "{\"rows\": [" A "]}", "from the field 'rows'"}, 1);
}

static void errors_name_the_true_line(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a", A "\n\n{\"t\": oops}\n", ":3: not valid JSON"},
        {"a", "[" A ",\n{\n\"t\": 1\n\"u\": 2}]", ":4: not valid JSON"},
        {"a", A "\n{\"t\": 1\n" B "\n",
         ":2: not valid JSON: the value that starts here is never closed"},
        {"a", A "\n{\"t\": \"x\n" B "\n", ":2: not valid JSON"},
        {"a", A "\n{\"t\": [\n", ":2: not valid JSON: the value that starts here"},
        {"a", "\n[" A ",\n" B "\n", ":2: not valid JSON: the bracket that opens here"},
        {"a", "[" A "\n" B "]", ":2: not valid JSON: expected ',' or ']'"},
        {"a", A "\n7\n", ":2: a record must be a JSON object"},
        {"a", "[\n[\"a\"]]", ":2: a record must be a JSON object"},
        {"a.JSONL", "// note\n" A, ":1: a record must be a JSON object"},
        {"a", A "\n{\"t\": \"\\ud83d\"}", ":2: not valid JSON: invalid Unicode"},
        {"a", A "\n{\"t\": \"\\u0000\"}", ":2: a string holds the NUL character"},
        {"a", "{\"t\": 1, \"t\": 2}", "give each field once"},
        {"a", "{\"t\": NaN}", "write null"},
        {"a", "{'t': ['a']}", "double quotes"},
        {"a", "{\"train\": [" A "],\n\"test\": [" B "]}", ":2: both 'train' and 'test'"},
        {"a", "{\"tokens\": {\"0\": [\"a\"]}}", "orient='records'"},
        {"a", "{\"columns\": [\"t\"], \"data\": [[\"a\"]]}", "orient='records'"},
    };
    check_refusals(cases, COUNT_OF(cases));
}

static void a_record_survives_being_cut_anywhere_by_the_buffer(void **state) {
    (void)state;
    static const char record[] = "{\"t\": \"\\ud83d\\ude00é\", \"u\": [true, -1.5e+3, null]}";
    /* The first window ends within a few bytes of a chunk's end, one chunk past the sample. */
    for (int back = 0; back < (int)sizeof record + 32; back++) {
        Bytes content = {0};
        bytes_printf(&content, "[{},%*s%s]", SAMPLE_BYTES + DECODER_CHUNK_BYTES - back, "", record);
        check_records(&(FileCase){"a", content.data, "1;1:t=😀é,u=?|?|?;"}, 1);
        bytes_free(&content);
    }
}

/* The records take more text in all than one record or line may. */
static const char *write_large(const char *before, const char *after) {
    Bytes content = {0};
    bytes_printf(&content, "%s", before);
    for (int i = 0; i <= RECORD_LIMIT_MIB; i++) {
        bytes_printf(&content, "%s{\"t\":%*s}", i ? "," : "", 1024 * 1024, "1");
    }
    bytes_printf(&content, "%s", after);
    const char *path = scratch_write_text("large", content.data);
    bytes_free(&content);
    return path;
}

static void the_size_limit_is_on_a_record_and_not_on_its_array(void **state) {
    (void)state;
    Reading reading = reading_of(write_large("{\"v\": 1, \"data\": [", "]}"));
    assert_ok(!reading.failed, reading.error);
    assert_int_equal(reading.count, RECORD_LIMIT_MIB + 1);
    reading_free(&reading);
    check_refused(write_large("{}\n{\"spans\": [", "]}"),
                  ":2: the JSON value that starts here is over the limit");
    check_refused(write_large("{\"spans\": [", "]}\n{}"),
                  ":1: the JSON value that starts here is over the limit");
}

static void deep_nesting_is_refused(void **state) {
    (void)state;
    Bytes content = {0};
    append_repeated(&content, "{\"t\":", 100000);
    check_refused(scratch_write_text("deep", content.data),
                  ":1: the JSON is nested over the limit");
    bytes_free(&content);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_arrangement_gives_the_records_and_their_lines),
        cmocka_unit_test(errors_name_the_true_line),
        cmocka_unit_test(a_record_survives_being_cut_anywhere_by_the_buffer),
        cmocka_unit_test(the_size_limit_is_on_a_record_and_not_on_its_array),
        cmocka_unit_test(deep_nesting_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
