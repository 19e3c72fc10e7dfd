#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "task/tasks.h"

typedef struct {
    const TaskKind *kind;
    const char *content;
    const char *expected; /* the first row without its line, or a part of the error */
} Case;

static json_t *read_case(Case one, Bytes *notes, Error *error) {
    const char *path = scratch_write_text(one.content[0] == '{' ? "a.jsonl" : "a.csv", one.content);
    return inspect_rows(one.kind, (const char *[]){"--train_file", path, NULL}, notes, error);
}

static void ordinary_files_need_no_flag(void **state) {
    (void)state;
    static const Case CASES[] = {
        {&CLASSIFY_TASK,
         "id,keyword,location,text,target\n1,fire,New York,it is on fire,1\n2,,,all calm,0\n",
         "{'text': 'it is on fire', 'label': '1'}"},
        {&CLASSIFY_TASK, "passage,query,label\nit is on fire,fire,1\n",
         "{'text': 'fire', 'text_pair': 'it is on fire', 'label': '1'}"},
        {&CLASSIFY_TASK, "claim,evidence,label\nit burns,it is on fire,1\n",
         "{'text': 'it burns', 'text_pair': 'it is on fire', 'label': '1'}"},
        {&CLASSIFY_TASK,
         "question,passage,answer\nis it,it is on fire,true\nis it not,all calm,false\n",
         "{'text': 'is it', 'text_pair': 'it is on fire', 'label': 'true'}"},
        {&CLASSIFY_TASK,
         "when,post,label\nMon 6 Apr 2009 22:19:45,ok,a\nTue 7 Apr 2009 08:00:00,what a fine day "
         "it is,b\n",
         "{'text': 'ok', 'label': 'a'}"},
        {&CLASSIFY_TASK, "text,label,label_text\nhi,0,a greeting of some kind\n",
         "{'text': 'hi', 'label': '0'}"},
        {&CLASSIFY_TASK, "question,answer\nis it on fire,yes\nis it calm,no\n",
         "{'text': 'is it on fire', 'label': 'yes'}"},
        {&CLASSIFY_TASK, "内容,label\n今天天气很好,1\n", "{'text': '今天天气很好', 'label': '1'}"},
        {&CLASSIFY_TASK, "text,c,b,a\nx,0,1,0\ny,1,0,0\nz,0,1,0\n", "{'text': 'x', 'label': 'b'}"},
        {&SEQ2SEQ_TASK, "text,summary,title\na long bill,a bill,an act to do a thing\n",
         "{'source': 'a long bill', 'target': 'a bill'}"},
        {&MLM_TASK, "id,url,title,text\n1,http://a,The History of a Town,it grew\n",
         "{'text': 'it grew'}"},
        {&MLM_TASK,
         "{\"id\": 1}\n{\"lang\": \"en\", \"words\": [\"it\", \"grew\"], \"text\": \"it grew\"}\n",
         "{'text': 'it grew'}"},
        {&MLM_TASK, "{\"id\": 1, \"tokens\": [\"it\", \"grew\"]}\n", "{'text': 'it grew'}"},
        {&NER_TASK, "{\"b\": [\"B-X\"], \"a\": [\"Kiel\"]}",
         "{'words': ['Kiel'], 'tags': ['B-X']}"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Error error;
        Bytes notes = {0};
        json_t *rows = read_case(CASES[i], &notes, &error);
        assert_ok(rows, error);
        json_object_del(json_array_get(rows, 0), "line");
        check_json(json_array_get(rows, 0), CASES[i].expected);
        json_decref(rows);
        bytes_free(&notes);
    }
}

static void two_readings_stop_with_the_flags_for_each(void **state) {
    (void)state;
    static const Case CASES[] = {
        {&CLASSIFY_TASK, "ask,found,label\nis it,it is on fire,1\n",
         "--text_column_name ask --text_pair_column_name found --label_column_name label"},
        {&CLASSIFY_TASK, "a,b,label\nit is on fire,it burns so,1\n",
         "--text_column_name a --text_pair_column_name b"},
        {&CLASSIFY_TASK, "title,text,label\na fine old film,we saw it twice,1\n",
         "--text_template '{title} {text}'"},
        {&CLASSIFY_TASK, "aspect,text,label\nfood,the soup was cold,0\n",
         "--text_pair_column_name text"},
        {&CLASSIFY_TASK, "id,text,toxic,is_reply\n1,a,0,1\n2,b,1,0\n",
         "--label_column_names is_reply,toxic"},
        {&CLASSIFY_TASK, "text,a,b,c\nx,1,1,0\ny,0,0,0\nz,0,0,1\n", "--label_column_names a,b,c"},
        {&CLASSIFY_TASK, "tweet,sentiment,target\na,good,women\n", "--label_column_name sentiment"},
        {&CLASSIFY_TASK, "it's said,Who Said,label\nso it goes on,a man of the town,1\n",
         "--text_column_name 'it'\\''s said'"},
        {&SEQ2SEQ_TASK, "prefix,input_text,target_text\nask,a dog,who\n",
         "'{prefix} {input_text}'"},
        {&SEQ2SEQ_TASK, "question,context,answer\nwho,a dog,it\n", "'{context} {question}'"},
        {&SEQ2SEQ_TASK, "id,long,short\n1,a very long text,brief\n",
         "--source_column short --target_column long"},
        {&MLM_TASK, "question,answer\nwho is it,it is the old dog\n",
         "--text_template '{answer} {question}'"},
        {&NER_TASK, "{\"tokens\": [\"a\"], \"outer\": [\"O\"], \"inner\": [\"O\"]}",
         "--label_column_name outer"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Error error;
        Bytes notes = {0};
        assert_null(read_case(CASES[i], &notes, &error));
        assert_contains(error.message, "This row is {");
        assert_contains(error.message, CASES[i].expected);
        bytes_free(&notes);
    }
}

static void unused_columns_are_named(void **state) {
    (void)state;
    Error error;
    Bytes notes = {0};
    json_decref(read_case((Case){&CLASSIFY_TASK, "id,keyword,text,target\n1,fire,a,1\n", NULL},
                          &notes, &error));
    assert_contains(bytes_text(&notes),
                    "the labels from \"target\"; not using \"id\", \"keyword\"");
    bytes_free(&notes);
}

/* More rows than are read ahead, and a second text that only the last ones have. */
static void the_end_of_a_long_file_counts_too(void **state) {
    (void)state;
    Bytes text = {0};
    for (int i = 0; i < 200000; i++) {
        bytes_printf(&text, "{\"text\":\"a\",\"label\":%d}\n", i % 2);
    }
    bytes_printf(&text, "{\"text\":\"a\",\"label\":0,\"title\":\"it was a cold night\"}\n");
    Error error;
    Bytes notes = {0};
    assert_null(read_case((Case){&CLASSIFY_TASK, text.data, NULL}, &notes, &error));
    assert_contains(bytes_text(&notes), "taking the text from \"text\"");
    assert_contains(error.message, "--text_template '{title} {text}'");
    bytes_free(&text);
    bytes_free(&notes);
}

/* Each column has cells that would mislead if only one row were looked at. */
static const struct {
    const char *names[3];
    const char *cells[4];
} POOL[] = {
    {{"text", "post", "source"},
     {"ok", "", "we will not come back here", "a warm and kind host indeed"}},
    {{"passage", "remark", "summary"},
     {"no", "the bill was wrong twice over", "fine view from the old terrace", "7"}},
    {{"label", "mood", "target"}, {"very good indeed", "bad", "bad", "fine"}},
    {{"toxic", "label", "score"}, {"0", "1", "1", "0"}},
    {{"is_reply", "stars", "rating"}, {"0", "1", "3", "NA"}},
    {{"date", "query", "location"}, {"12 March 2020 10:31:07", "New York", "", "2020-03-12"}},
    {{"id", "key", "lang"}, {"a1", "9f3", "en", "0"}},
};

enum { MOST_ROWS = 30 };

static const char *cell_of(uint64_t key, size_t row, size_t column) {
    return POOL[column].cells[random_bits(random_bits(key, 100 + row), column) % 4];
}

/* The table that `key` decides, with its rows and columns in the order that `order` does. */
static const char *write_table(uint64_t key, uint64_t order, bool as_json, size_t rows) {
    Bytes text = {0};
    for (size_t line = as_json; line <= rows; line++) {
        size_t written = 0;
        for (size_t place = 0; place < COUNT_OF(POOL); place++) {
            size_t column = random_permute(order, place, COUNT_OF(POOL));
            uint64_t choice = random_bits(key, column) % (column == 0 ? 3 : 7);
            if (choice >= 3 || (column == 3 && choice == 1 && random_bits(key, 2) % 7 == 0)) {
                continue;
            }
            const char *cell =
                line ? cell_of(key, random_permute(order, line - 1, rows), column) : NULL;
            bytes_printf(&text, "%s", written++ ? "," : as_json ? "{" : "");
            as_json ? bytes_printf(&text, "\"%s\":\"%s\"", POOL[column].names[choice], cell)
                    : bytes_printf(&text, "\"%s\"", line ? cell : POOL[column].names[choice]);
        }
        bytes_printf(&text, as_json ? "}\n" : "\n");
    }
    const char *path = scratch_write_text(as_json ? "shuffled.jsonl" : "shuffled.csv", text.data);
    bytes_free(&text);
    return path;
}

/* A new object that counts each row as it is read, whatever its line; NULL for a refusal. */
static json_t *count_rows(const TaskKind *kind, const char *path) {
    Error error;
    Bytes notes = {0};
    json_t *rows = inspect_rows(kind, (const char *[]){"--train_file", path, NULL}, &notes, &error);
    json_t *counts = rows ? json_object() : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_object_del(json_array_get(rows, i), "line");
        char *row = json_dumps(json_array_get(rows, i), JSON_SORT_KEYS);
        json_object_set_new(counts, row,
                            json_integer(json_integer_value(json_object_get(counts, row)) + 1));
        free(row);
    }
    json_decref(rows);
    bytes_free(&notes);
    return counts;
}

static void the_order_of_rows_and_columns_changes_nothing(void **state) {
    (void)state;
    static const TaskKind *const KINDS[] = {&CLASSIFY_TASK, &SEQ2SEQ_TASK, &MLM_TASK};
    size_t outcomes[2] = {0};
    for (uint64_t seed = 0; seed < 600; seed++) {
        uint64_t key = random_bits(14, seed);
        const TaskKind *kind = KINDS[seed % COUNT_OF(KINDS)];
        size_t rows = 2 + key % MOST_ROWS;
        json_t *first = count_rows(kind, write_table(key, 0, seed % 2, rows));
        outcomes[first != NULL]++;
        for (uint64_t order = 1; order < 5; order++) {
            json_t *other =
                count_rows(kind, write_table(key, random_bits(key, order), seed % 2, rows));
            if (first ? !json_equal(first, other) : other != NULL) {
                fail_test(__FILE__, __LINE__, "seed %d, order %d: %s, but %s", (int)seed,
                          (int)order, json_dumps(first, 0), json_dumps(other, 0));
            }
            json_decref(other);
        }
        json_decref(first);
    }
    require(outcomes[0] > 100 && outcomes[1] > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_files_need_no_flag),
        cmocka_unit_test(two_readings_stop_with_the_flags_for_each),
        cmocka_unit_test(unused_columns_are_named),
        cmocka_unit_test(the_end_of_a_long_file_counts_too),
        cmocka_unit_test(the_order_of_rows_and_columns_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
