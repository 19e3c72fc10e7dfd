#include "data/read/reading.h"
#include "support/support.h"

static void empty_rows_or_a_column_end_the_sentences(void **state) {
    (void)state;
    static const char headed[] = "2:tokens=Oslo|,,ner_tags=B-LOC|O;4:tokens=\",ner_tags=O;";
    static const FileCase cases[] = {
        {"a.txt", "Oslo;B-LOC\n,;O\n;\n\"\"\"\";O\n",
         "1:tokens=Oslo|,,ner_tags=B-LOC|O;4:tokens=\",ner_tags=O;"},
        {"a.txt", "Oslo, B-LOC\nrocks, O\n", "1:tokens=Oslo|rocks,ner_tags=B-LOC|O;"},
        {"a.csv", "sentence_id,word,tag\n1,Oslo,B-LOC\n1,\",\",O\n2,\"\"\"\",O", headed},
        {"a.tsv", "Sentence #\tWord\tTag\nSentence: 1\tOslo\tB-LOC\n\t,\tO\nSentence: 2\t\"\tO\n",
         headed},
        {"a.csv", ",word,POS,tag,sent\n0,a,X,O,7\n,,,,\n1,b,Y,O,7\n",
         "2:tokens=a|b,POS=X|Y,ner_tags=O|O;"},
        {"a.csv", "sentence_id,word\n1,a\n1,b\n2,c\n", "2:tokens=a|b;4:tokens=c;"},
        {"a.csv", "My words\nword,pos\n-DOCSTART-,X\na,DET\n\nword,pos\nb,NOUN\n",
         "4:tokens=a,ner_tags=DET;7:tokens=b,ner_tags=NOUN;"},
    };
    check_records(cases, COUNT_OF(cases));
}

static void whatever_is_skipped_is_reported(void **state) {
    (void)state;
    static const char content[] =
        "Title\nsent,word,tag\n1,-DOCSTART-,O\n\n2,a,O\nsent,word,tag\n3,b,O\n";
    static const FileCase cases[] = {
        {"a.csv", content, ":2: skipped the header row and the lines above it"},
        {"a.csv", content, "skipped 1 empty line"},
        {"a.csv", content, "skipped 1 -DOCSTART- line"},
        {"a.csv", content, "skipped 1 repeated header line"},
    };
    check_notes(cases, COUNT_OF(cases));
}

static void faults_are_named(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a.csv", "Wort;Etikett\na;O\nb;O\n", ":1: this line does not end in a tag"},
        {"a.csv", "a,O\nb,O\n,,O\nc,O\n",
         ":3: ',,O' has 3 columns, but the file's other lines have 2"},
        {"a.csv", "a,O\nb,O\nc\n", ":3: 'c' has 1 column,"},
        {"a.csv", "a,O\nb,O\n\",O\n", ":3: a cell opens with a quote"},
    };
    check_refusals(cases, COUNT_OF(cases));
    Bytes content = {0};
    append_repeated(&content, "sent,word,tag\n", 1);
    append_repeated(&content, "1,a,O\n", 100001);
    check_refused(scratch_write_text("long.csv", content.data),
                  ":2: the sentence that starts here is over");
    bytes_free(&content);
}

static void damaged_tables_are_read_or_refused_with_their_name(void **state) {
    (void)state;
    static const char *const samples[] = {
        "Title;;\nSentence #;Word;Tag\n1;Łódź;B-LOC\n;\"\"\"\";O\n;;\n2;a;O\n",
        "a,O\n\",\",O\n,\nb,B-X\n",
    };
    check_damaged_copies("damaged.csv", samples, COUNT_OF(samples));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(empty_rows_or_a_column_end_the_sentences),
        cmocka_unit_test(whatever_is_skipped_is_reported),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(damaged_tables_are_read_or_refused_with_their_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
