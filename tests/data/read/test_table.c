#include "base/json.h"
#include "data/read/format.h"
#include "data/read/reading.h"
#include "data/read/table_row.h"
#include "support/support.h"

static void tables_are_read_as_python_wrote_them(void **state) {
    (void)state;
    Error error;
    json_t *fixture = json_read_object(fixture_path("data/tables.json"), &error);
    assert_ok(fixture, error);
    require(json_object_size(fixture) > 0);
    json_t *columns = json_pack("[s]", "SATZ");
    const char *name;
    json_t *table;
    json_object_foreach (fixture, name, table) {
        const char *path = scratch_write_text(name, json_string_value(json_array_get(table, 0)));
        Reader *reader = reader_open(
            (ReadRequest){.path = path, .content = CONTENT_TABLE, .columns = columns}, &error);
        assert_ok(reader, error);
        Record record;
        for (size_t i = 1; i < json_array_size(table); i++) {
            assert_ok(reader_next(reader, &record, &error) == READ_RECORD, error);
            require(json_equal(record.fields, json_array_get(table, i)));
        }
        assert_int_equal(reader_next(reader, &record, &error), READ_END);
        reader_close(reader);
    }
    json_decref(columns);
    json_decref(fixture);
}

static void cells_stay_literal(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a.csv", "text,label\nnull,NA\n007,EU\n,EU\n a ,1.0\n5\" disk,x",
         "2:text=null,label=NA;3:text=007,label=EU;4:text=,label=EU;5:text= a ,label=1.0;"
         "6:text=5\" disk,label=x;"},
        {"a.csv", "text,label\n", ""},
        {"a.csv", "", ""},
    };
    check_records(cases, COUNT_OF(cases));
}

static void ways_of_saving_give_the_same_records(void **state) {
    (void)state;
    static const char second[] = "2:text=a, b,label=1;3:text=c,label=0;";
    static const char third[] = "3:text=a, b,label=1;4:text=c,label=0;";
    static const char unknown[] = "3:satz=a, b,note=1;4:satz=c,note=0;";
    static const FileCase cases[] = {
        {"a.csv", "\ufefftext,label\r\n\"a, b\",1\r\nc,0", second},
        {"a.csv", "text;label\na, b;1\nc;0\n", second},
        {"a.CSV", "text\tlabel\na, b\t1\nc\t0\n", second},
        {"a.tsv", "text,label\n\"a, b\",1\nc,0\n", second},
        {"a.txt", "text|label\na, b|1\nc|0\n", second},
        {"a.json", "text, label\n\"a, b\" , \"1\"\nc, 0\n", second},
        {"a", ",text,label,\n,\"a, b\",1\n,c,0,,\n,,,\n\n \n", second},
        {"a.csv", "text,label\n\"a, b\",1\nc,0\n\ufefftext,label\n", second},
        {"a.csv", "sep=;\ntext;label\na, b;1\nc;0\n", third},
        {"a.csv", "\ntext,label\n\"a, b\",1\nc,0\n", third},
        {"a.csv", "My data\ntext,label\n\"a, b\",1\nc,0\n", third},
        {"a.csv", "Export,March\ntext,label\n\"a, b\",1\nc,0\n", third},
        {"a.csv", "My data;\nsatz;note\na, b;1\nc;0\n", unknown},
        {"a.csv", "Made by us, in March, 2024\nsatz,note\n\"a, b\",1\nc,0\n", unknown},
        {"a.csv", ",text\n0,a\n", "2:column_1=0,text=a;"},
        {"a.csv", ",0\n0,a b\n1,c\n", "2:column_1=0,0=a b;3:column_1=1,0=c;"},
        {"a.csv", "v1,v2,\nham,We met,\n", "2:v1=ham,v2=We met;"},
        {"a.csv", "text,klasse\ntext me,a\n", "2:text=text me,klasse=a;"},
    };
    check_records(cases, COUNT_OF(cases));
}

static void quotes_in_a_tsv_are_text_unless_they_enclose_cells(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a.tsv", "text\tid\n\"a \"\"b\"\"\"\t1\n\"c\"\t2\n", "2:text=a \"b\",id=1;3:text=c,id=2;"},
        {"a.tsv", "text\tid\n\"a\nb\"\t1\n", "2:text=a\nb,id=1;"},
        {"a.tsv", "text\tid\n\"a\" he said\t1\n\"c\"\t2\n",
         "2:text=\"a\" he said,id=1;3:text=\"c\",id=2;"},
        {"a.tsv", "text\tid\n\"a\t1\nb\"\t2\n", "2:text=\"a,id=1;3:text=b\",id=2;"},
        {"a.tsv", "text\tid\n\"a\t1\nb\t2\n", "2:text=\"a,id=1;3:text=b,id=2;"},
    };
    check_records(cases, COUNT_OF(cases));
}

static void the_first_quotes_may_come_late(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"\"a\" b\t1\n", ":text=\"a\" b,id=1;"},
                                           {"\"a \"\"b\"\"\"\t1\n", ":text=a \"b\",id=1;"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Bytes content = {0};
        bytes_printf(&content, "text\tid\n");
        append_repeated(&content, "a row that has no quotes\t0\n", SAMPLE_BYTES / 16);
        bytes_printf(&content, "%s", cases[i][0]);
        Reading reading = reading_of(scratch_write_text("late.tsv", content.data));
        assert_ok(!reading.failed, reading.error);
        assert_contains(bytes_text(&reading.records), cases[i][1]);
        reading_free(&reading);
        bytes_free(&content);
    }
}

static void a_single_column_keeps_its_commas(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a.csv", "text\na,b\nc,d\n", "2:text=a,b;3:text=c,d;"},
        {"a.csv", "text\nreview, bad\nc, d\n", "2:text=review, bad;3:text=c, d;"},
        {"a.csv", "0\n\"a,\nb\"\n\"\"\nc; d, e\n", "2:0=a,\nb;4:0=;5:0=c; d, e;"},
        {"a.csv", "text\n\"No,\" he said\n\"Go\n", "2:text=\"No,\" he said;3:text=\"Go;"},
        {"a.csv", "My data\n\ntext\na\n", "4:text=a;"},
        {"a.csv", "Well, it is fine.\nNo, it is not.\n",
         "1:text=Well, it is fine.;2:text=No, it is not.;"},
        {"a.txt", "text\na, b\n", "2:text=a, b;"},
        {"a.txt", "Hello, you\n\nGood, then\n", "1:text=Hello, you;3:text=Good, then;"},
    };
    check_records(cases, COUNT_OF(cases));
}

static void what_is_skipped_or_guessed_is_reported(void **state) {
    (void)state;
    static const char headless[] = ":1: the file seems to have no header row";
    static const FileCase cases[] = {
        {"a.tsv", "gj04\t1\t\tThey ran.\ngj04\t0\t*\tRan \"they\".\n", headless},
        {"a.csv", "fine,good\ndull,bad\nfun,good\n", headless},
        {"a.csv", "a fine film\nrather dull\n", headless},
        {"a.csv", "My data\n\ntext,label\na,1\n", ":3: the table starts here"},
        {"a.csv", "text,label\n,\na,1\n\n", "skipped 2 empty lines"},
        {"a.csv", "text,label\na,1\ntext,label\n", "skipped 1 repeated header line"},
        {"a.tsv", "text\tlabel\n\"a\" b\t1\n", "kept the quotes as text"},
    };
    check_notes(cases, COUNT_OF(cases));
    check_records(&(FileCase){"a.csv", "fine,1\ndull,0\n",
                              "1:column_1=fine,column_2=1;2:column_1=dull,column_2=0;"},
                  1);
}

static void no_first_row_is_dropped_on_a_guess(void **state) {
    (void)state;
    static const FileCase examples[] = {
        {"a.csv", "Great film,good\nDull,good\n",
         "1:column_1=Great film,column_2=good;2:column_1=Dull,column_2=good;"},
        {"a.csv", "Why,question\nHow,question\nWho,question\n",
         "1:column_1=Why,column_2=question;2:column_1=How,column_2=question;3:column_1=Who,column_"
         "2=question;"},
        {"a.csv", "Odd,\na,1\nb,0\n",
         "1:column_1=Odd,column_2=;2:column_1=a,column_2=1;3:column_1=b,column_2=0;"},
    };
    check_records(examples, COUNT_OF(examples));
    static const char both[] = "could be a header or an example; give --header true";
    static const FileCase open[] = {
        {"a.csv", "Great film,positive\nDull plot,negative\n", ":1: 'Great film,positive' could"},
        {"a.csv", "Great,positive\nDull plot,negative\n", both},
        {"a.csv", "Hello,Bonjour\nA dog barks,Un chien aboie\n", both},
        {"a.csv", "yes,oui\na dog,un chien\n", both},
        {"a.csv", "Q1,Q2\nQ3,Q4\n", both},
        {"a.csv", "mp3,mp3\na song,une chanson\n", both},
        {"a.csv", "Great film,NA\nDull plot,0\n", both},
        {"a.csv", "review,1\nplot,0\n", both},
        {"a.csv", "word,kind\ntext,noun\n", both},
        {"a.csv", "Wow\na fine film\n", both},
        {"a.csv", "Great review\na fine film\n", both},
        {"a.csv", "a fine film\nreview\nrather dull\n", both},
    };
    check_refusals(open, COUNT_OF(open));
    reading_state(NULL, HEADER_PRESENT);
    check_records(&(FileCase){"a.csv", "My text,2020\na,1\n", "2:My text=a,2020=1;"}, 1);
    check_records(&(FileCase){"a.csv", "en,de\na dog,ein Hund\n", "2:en=a dog,de=ein Hund;"}, 1);
    check_refusals(&(FileCase){"a.csv", "satz,note\na b,b,1\nc d,d,e,0\n",
                               ":2: the row that starts here has 3"},
                   1);
    reading_state(NULL, HEADER_ABSENT);
    check_records(&(FileCase){"a.csv", "text,label\na,b\n",
                              "1:column_1=text,column_2=label;2:column_1=a,column_2=b;"},
                  1);
    check_records(&(FileCase){"a.csv", "a b\nreview\n", "1:text=a b;2:text=review;"}, 1);
    reading_state(NULL, HEADER_UNKNOWN);
}

static void a_last_row_is_an_example_like_any_other(void **state) {
    (void)state;
    static const FileCase examples[] = {
        {"a.csv", "text,label\na,1\nAverage,1\n", "2:text=a,label=1;3:text=Average,label=1;"},
        {"a.csv", "id,label\na,1\nb,1\nc,2\n", "2:id=a,label=1;3:id=b,label=1;4:id=c,label=2;"},
        {"a.csv", "id,label\n1,1\n2,1\n3,1\n4,3\n",
         "2:id=1,label=1;3:id=2,label=1;4:id=3,label=1;5:id=4,label=3;"},
    };
    check_records(examples, COUNT_OF(examples));
}

static void faults_are_reported_where_their_row_began(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a.csv", "text,label, text\na,b,c\n", ":1: columns 1 and 3 are both named 'text'"},
        {"a.csv", "text,label\n\"a\nb\",1\n\"c\nd\",e,1\n", ":4: the row that starts here has 3"},
        {"a.csv", "text,label\na, b,1\nc, d,0\n", ":2: the row that starts here has 3"},
        {"a.tsv", "text\tlabel\na\t1\nb\n", ":3: the row that starts here has 1 cell,"},
        {"a.csv", "text,label\na,1\n\"b,0\nc,1\n", ":3: a cell of the row that starts here"},
        {"a.csv", "text,label\n\"b,0\n\"c, d\",1\n", ":2: a cell of the row that starts here"},
        {"a.csv", "text\n\"a, b\"\n\"c\nd\n", ":3: a cell of the row that starts here"},
        {"a.csv", "text,label\n\"a \\\"b\\\"\",1\n", "write each quote in it twice"},
    };
    check_refusals(cases, COUNT_OF(cases));
}

static void a_quoted_cell_survives_the_end_of_the_buffer(void **state) {
    (void)state;
    for (int back = 0; back < 64; back++) {
        Bytes content = {0};
        bytes_printf(&content, "text,label\r\n%*s,b\r\n\"top\nlow, \"\"x\"\"\",a\r\n",
                     SAMPLE_BYTES + DECODER_CHUNK_BYTES - 24 - back, "y");
        Reading reading = reading_of(scratch_write_text("slid.csv", content.data));
        assert_int_equal(reading.count, 2);
        assert_contains(bytes_text(&reading.records), ";3:text=top\nlow, \"x\",label=a;");
        reading_free(&reading);
        bytes_free(&content);
    }
}

static void limits_are_stated(void **state) {
    (void)state;
    Bytes content = {0};
    bytes_printf(&content, "text,label\n\"a\n%*s\n", RECORD_LIMIT_BYTES, "b");
    check_refused(scratch_write_text("long.csv", content.data),
                  ":2: the row that starts here is over");
    bytes_truncate(&content, 0);
    append_repeated(&content, "text,", TABLE_COLUMN_LIMIT);
    check_refused(scratch_write_text("wide.csv", content.data), "limit of 16384 columns");
    bytes_free(&content);
}

static void damaged_tables_are_read_or_refused_with_their_name(void **state) {
    (void)state;
    static const char *const samples[] = {
        "sep=;\nTitle;\n;text;label\n0;\"a\n\"\"b\"\"\";1\n;;\n1;Łódź;0\n",
        "a\tb\n\"c\" d\t1\ne\t\"f\n",
        "text\n\"a, b\"\nc, d\n\"\"\n",
        "a, b\n1, \"2\"\n3, 4\n",
        "[\"a\", \"b\\\"\"]",
    };
    check_damaged_copies("damaged.csv", samples, COUNT_OF(samples));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_are_read_as_python_wrote_them),
        cmocka_unit_test(cells_stay_literal),
        cmocka_unit_test(ways_of_saving_give_the_same_records),
        cmocka_unit_test(quotes_in_a_tsv_are_text_unless_they_enclose_cells),
        cmocka_unit_test(the_first_quotes_may_come_late),
        cmocka_unit_test(a_single_column_keeps_its_commas),
        cmocka_unit_test(what_is_skipped_or_guessed_is_reported),
        cmocka_unit_test(no_first_row_is_dropped_on_a_guess),
        cmocka_unit_test(a_last_row_is_an_example_like_any_other),
        cmocka_unit_test(faults_are_reported_where_their_row_began),
        cmocka_unit_test(a_quoted_cell_survives_the_end_of_the_buffer),
        cmocka_unit_test(limits_are_stated),
        cmocka_unit_test(damaged_tables_are_read_or_refused_with_their_name),
    };
    reading_expect(CONTENT_TABLE);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
