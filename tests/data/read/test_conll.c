#include "base/random.h"
#include "data/read/reading.h"
#include "support/support.h"

#define OSLO "tokens=Oslo|rocks,ner_tags=B-LOC|O;"
#define YES "tokens=Yes,ner_tags=O;"

static void separators_and_names_do_not_matter(void **state) {
    (void)state;
    static const char expected[] = "1:" OSLO "4:" YES;
    static const FileCase cases[] = {
        {"a.conll", "Oslo\tB-LOC\nrocks\tO\n\nYes\tO\n\n", expected},
        {"a.txt", "Oslo B-LOC\nrocks O\n\nYes O", expected},
        {"a.tsv", "Oslo\tB-LOC\nrocks\tO\n\t\nYes\tO\n\t\n\n", expected},
        {"a.csv", " Oslo   B-LOC \nrocks O\t\n  \nYes\tO\n", expected},
        {"a.json", "Oslo\t\tB-LOC\t\nrocks O\n\nYes \t O\n", expected},
        {"a", "Oslo\tB-LOC\u00a0\r\nrocks\tO\r\n\u00a0\r\nYes\tO\r\n", expected},
        {"a.tsv", "\"Oslo\"\t\"B-LOC\"\n\"rocks\"\t\"O\"\n\"\"\t\"\"\n\"Yes\"\t\"O\"", expected},
        {"a", "\n \n", ""},
    };
    check_records(cases, COUNT_OF(cases));
}

static void words_stay_as_written(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a", "New York\tB-LOC\n\"\tO\n\"a\"\tO\n",
         "1:tokens=New York|\"|\"a\",ner_tags=B-LOC|O|O;"},
        {"a", "\"\"\"\"\tO\n\"5\"\"\"\tO\n", "1:tokens=\"|5\",ner_tags=O|O;"},
        {"a", "\u200b O\n\u00a0 O\nx\ufeff O\n", "1:tokens=\u200b|\u00a0|x\ufeff,ner_tags=O|O|O;"},
        {"a", "We\tO\nleft\tO\n\tO\nPort Elm\tB-LOC\n\n \tO\n\nFine\tO\n",
         "1:tokens=We|left||Port "
         "Elm,ner_tags=O|O|O|B-LOC;6:tokens=,ner_tags=O;8:tokens=Fine,ner_tags=O;"},
        {"a", "1\ta\tO\n2\tb\tO\n3\t\tO\n", "1:tokens=a|b|,ner_tags=O|O|O;"},
        {"a", "[ O\n{ O\n", "1:tokens=[|{,ner_tags=O|O;"},
        {"a", "[]\tO\n", "1:tokens=[],ner_tags=O;"},
        {"a", "PAR1\tB-GENE\n", "1:tokens=PAR1,ner_tags=B-GENE;"},
        {"a", "word O\nlabel O\n", "1:tokens=word|label,ner_tags=O|O;"},
        {"a", "1 O\n2 O\n3 O\n", "1:tokens=1|2|3,ner_tags=O|O|O;"},
    };
    check_records(cases, COUNT_OF(cases));
}

static void columns_are_found(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a", "Oslo\n#\n\n#fun\n", "1:tokens=Oslo|#;4:tokens=#fun;"},
        {"a", "Oslo LOC\nrocks O\n", "1:tokens=Oslo|rocks,ner_tags=LOC|O;"},
        {"a.tsv", "Oslo\t5\n\nYes\t0\n", "1:tokens=Oslo,ner_tags=5;3:tokens=Yes,ner_tags=0;"},
        {"a", "Oslo NNP B-NP B-LOC\n",
         "1:tokens=Oslo,pos_tags=NNP,chunk_tags=B-NP,ner_tags=B-LOC;"},
        {"a", "Oslo B-LOC x\n\n# O y\n",
         "1:tokens=Oslo,ner_tags=B-LOC,column_3=x;3:tokens=#,ner_tags=O,column_3=y;"},
        {"a", "B-LOC\tOslo\nO\trocks\n", "1:ner_tags=B-LOC|O,tokens=Oslo|rocks;"},
        {"a", "0\tOslo\tB-LOC\n1\trocks\tO\n\n0\tYes\tO\n", "1:" OSLO "4:" YES},
        {"a", "Word\tNER\nOslo\tB-LOC\nrocks\tO\n\nWord\tNER\nYes\tO\n", "2:" OSLO "6:" YES},
        {"a", "My corpus\n\ntokens tags\nOslo B-LOC\nrocks O\n", "4:" OSLO},
        {"a", "id word pos label\n7 Yes UH O\n", "2:tokens=Yes,pos=UH,ner_tags=O;"},
        {"a.conllu",
         "# text = del mar\n1-2\tdel\t_\t_\t_\t_\t_\t_\t_\t_\n"
         "1\tde\tde\tADP\t_\t_\t3\tcase\t_\t_\n2\tel\tel\tDET\t_\t_\t3\tdet\t_\t_\n"
         "3\tmar\tmar\tNOUN\t_\t_\t0\troot\t_\t_\n",
         "3:tokens=de|el|mar,pos_tags=ADP|DET|NOUN;"},
    };
    check_records(cases, COUNT_OF(cases));
}

static void no_choice_is_made_among_columns_of_entity_tags(void **state) {
    (void)state;
    static const char numbered[] = "#\turl\t[2010]\n1\tSV\tB-ORG\tO\n2\tUlm\tI-ORG\tB-LOC\n";
    static const FileCase cases[] = {
        {"a.tsv", numbered, "2:tokens=SV|Ulm,column_3=B-ORG|I-ORG,column_4=O|B-LOC;"},
        {"a", "1 Ulm B-LOC O\n2 won O O\n", "1:tokens=Ulm|won,column_3=B-LOC|O,column_4=O|O;"},
        {"a", "Ulm B-ORG B-LOC\n", "1:tokens=Ulm,column_2=B-ORG,column_3=B-LOC;"},
        {"a", "Ulm NE B-ORG B-LOC\n", "1:tokens=Ulm,column_2=NE,column_3=B-ORG,column_4=B-LOC;"},
        {"a", "word ner inner\nUlm B-ORG B-LOC\n", "2:tokens=Ulm,ner_tags=B-ORG,inner=B-LOC;"},
        {"a", "Ulm Ulm NE I-NC I-LOC\n",
         "1:tokens=Ulm,column_2=Ulm,column_3=NE,column_4=I-NC,ner_tags=I-LOC;"},
        {"a", "Ulm O O B-LOC\n", "1:tokens=Ulm,pos_tags=O,chunk_tags=O,ner_tags=B-LOC;"},
    };
    check_records(cases, COUNT_OF(cases));
    check_notes(&(FileCase){"a", numbered, "took the words from column 2\n"}, 1);
}

static void markers_and_comments_are_skipped_but_hash_words_are_not(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a", "-DOCSTART- -X- O\nOslo NNP B-LOC\n\n\n# SYM O\nfive CD O",
         "2:tokens=Oslo,column_2=NNP,ner_tags=B-LOC;5:tokens=#|five,column_2=SYM|CD,ner_tags=O|O;"},
        {"a", "Yes O\n-DOCSTART-\nYes O\n\ufeff-DOCSTART- O\n", "1:" YES "3:" YES},
        {"a", "# newdoc\n# id = 1\n#id=2\n####\nYes O\n", "5:" YES},
        {"a", "# id 7\tdomain=en\nYes O\n", "2:" YES},
        {"a", "# two words\n# note\nYes\tO\n", "3:" YES},
        {"a", "#\tO\n#fun\tO\n\n#Oslo\tB-LOC\n",
         "1:tokens=#|#fun,ner_tags=O|O;4:tokens=#Oslo,ner_tags=B-LOC;"},
        {"a", "#\t2010-01-01\nYes\tO\n\n#doc\t17\nYes\tO\n", "2:" YES "5:" YES},
        {"a", "#begin document\nYes O\n", "2:" YES},
        {"a", "#\tsource\n#Oslo\tLOC\nis\tO\nRome\tLOC\n",
         "2:tokens=#Oslo|is|Rome,ner_tags=LOC|O|LOC;"},
        {"a", "# newdoc\n# SYM\nfive CD\n", "2:tokens=#|five,ner_tags=SYM|CD;"},
    };
    check_records(cases, COUNT_OF(cases));
}

static void whatever_is_skipped_or_guessed_is_reported(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a", "-DOCSTART- O\n\na O\n\n-DOCSTART- O\n", "skipped 2 -DOCSTART- lines"},
        {"a", "# id = 1\na O\n", "skipped 1 comment"},
        {"a", "word tag\na O\n", ":1: skipped the header row"},
        {"a", "1 a O\n2 b O\n", "words from column 2 and the tags from column 3"},
        {"a", "\"a\"\t\"O\"\n", "removed the quotes"},
    };
    check_notes(cases, COUNT_OF(cases));
}

static void ragged_lines_are_errors(void **state) {
    (void)state;
    static const FileCase cases[] = {
        {"a", "Oslo B-LOC\nrocks\nnow O\n",
         ":2: 'rocks' has 1 column, but the file's other lines have 2"},
        {"a", "Oslo\nrocks O\n", ":1: 'Oslo' has 1 column"},
        {"a", "a O\nNew York B-LOC\nb O\n", ":2: 'New York B-LOC' has 3 columns"},
        {"a", "a\tO\nb\tO\nNew York\n", ":3: 'New York' has 1 column"},
        {"a", "a\tO\nb\tO\nO\n", ":3: 'O' has 1 column"},
        {"a", "a\tO\nb\tO\n\tOslo\n", ":3: 'Oslo' has 1 column"},
        {"a", "a\tO\n\n#fun\nb\tO\n", ":3: '#fun' has 1 column"},
        {"a", "a X O\nb X O\n\n# O\n", ":4: '# O' has 2 columns"},
        {"a", "a O\n# in the middle\nb O\n", ":2: '# in the middle' has 4 columns"},
        {"a", "Wort Klasse\nOslo B-LOC\nrocks O\n", ":1: this line does not end in a tag"},
    };
    check_refusals(cases, COUNT_OF(cases));
}

static void a_sentence_over_the_limit_is_refused(void **state) {
    (void)state;
    Bytes content = {0};
    append_repeated(&content, "a O\n", 100001);
    check_refused(scratch_write_text("endless", content.data),
                  ":1: the sentence that starts here is over the limit");
    bytes_free(&content);
}

#define PICK(options, key, counter) (options)[random_bits(key, counter) % COUNT_OF(options)]

static void random_sentences_come_back_as_written(void **state) {
    (void)state;
    static const char *const words[] = {"#", "#x", "#a=b", "=",    "\"",   "[",     "{", ",",
                                        "1", "2",  "O",    "word", "Łódź", "B-LOC", "😀"};
    static const char *const tags[] = {"O", "B-LOC", "I-creative-work"};
    static const char *const gaps[] = {"\t", " ", "  ", " \t"};
    static const char *const ends[] = {"\n", "\r\n", "\r", " \n"};
    static const char *const blanks[] = {"", "\t", " "};
    for (uint64_t seed = 0; seed < 300; seed++) {
        const char *gap = PICK(gaps, seed, 0);
        const char *end = PICK(ends, seed, 1);
        uint64_t draw = 2;
        size_t line = 1;
        Bytes content = {0};
        Bytes expected = {0};
        for (int sentence = 0; sentence < 5; sentence++) {
            uint64_t count = 1 + random_bits(seed, draw++) % 5;
            Bytes tag_list = {0};
            bytes_printf(&expected, "%zu:tokens=", line);
            for (uint64_t i = 0; i < count; i++) {
                const char *word = PICK(words, seed, draw++);
                const char *tag = PICK(tags, seed, draw++);
                bytes_printf(&content, "%s%s%s%s", word, gap, tag, end);
                bytes_printf(&expected, "%s%s", i ? "|" : "", word);
                bytes_printf(&tag_list, "%s%s", i ? "|" : "", tag);
            }
            bytes_printf(&content, "%s%s", PICK(blanks, seed, draw++), end);
            bytes_printf(&expected, ",ner_tags=%s;", tag_list.data);
            bytes_free(&tag_list);
            line += count + 1;
        }
        check_records(&(FileCase){"random", content.data, expected.data}, 1);
        bytes_free(&content);
        bytes_free(&expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(separators_and_names_do_not_matter),
        cmocka_unit_test(words_stay_as_written),
        cmocka_unit_test(columns_are_found),
        cmocka_unit_test(no_choice_is_made_among_columns_of_entity_tags),
        cmocka_unit_test(markers_and_comments_are_skipped_but_hash_words_are_not),
        cmocka_unit_test(whatever_is_skipped_or_guessed_is_reported),
        cmocka_unit_test(ragged_lines_are_errors),
        cmocka_unit_test(a_sentence_over_the_limit_is_refused),
        cmocka_unit_test(random_sentences_come_back_as_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
