#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/json.h"
#include "base/random.h"
#include "metric/bleu.h"
#include "metric/rouge.h"
#include "metric/sentences.h"
#include "metric/stemmer.h"
#include "metric/subsequence.h"
#include "support/support.h"

static json_t *read_stored(void) {
    Error error;
    json_t *stored = json_read_object(fixture_path("metric/text_scores.json"), &error);
    assert_ok(stored, error);
    return stored;
}

/* Each row is an output, then its references. */
static ScoredText *texts_of(Arena *arena, const json_t *rows) {
    ScoredText *texts = arena_alloc(arena, json_array_size(rows), sizeof *texts);
    require(texts);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char **lines = arena_alloc(arena, json_array_size(row), sizeof *lines);
        require(lines);
        for (size_t j = 0; j < json_array_size(row); j++) {
            lines[j] = json_string_value(json_array_get(row, j));
        }
        texts[i] = (ScoredText){lines[0], lines + 1, json_array_size(row) - 1};
    }
    return texts;
}

static void check_value(const json_t *item, const char *measure, double value,
                        const json_t *expected) {
    require(json_is_number(expected));
    if (!(fabs(value - json_number_value(expected)) < 1e-10)) {
        fail_test(__FILE__, __LINE__, "%s: %s is %.11f, not %.11f",
                  json_string_value(json_object_get(item, "name")), measure, value,
                  json_number_value(expected));
    }
}

static void scores_equal_sacrebleu_and_rouge_score(void **state) {
    (void)state;
    json_t *stored = read_stored();
    size_t i;
    size_t with_rouge = 0;
    json_t *item;
    json_array_foreach (json_object_get(stored, "cases"), i, item) {
        Error error;
        Arena arena = {0};
        const json_t *rows = json_object_get(item, "texts");
        const ScoredText *texts = texts_of(&arena, rows);
        double bleu;
        Rouge rouge;
        assert_ok(bleu_score(texts, json_array_size(rows), &bleu, &error), error);
        assert_ok(rouge_score(texts, json_array_size(rows), &rouge, &error), error);
        check_value(item, "bleu", bleu, json_object_get(item, "bleu"));
        const json_t *expected = json_object_get(item, "rouge");
        if (expected) {
            check_value(item, "rouge1", rouge.rouge1, json_array_get(expected, 0));
            check_value(item, "rouge2", rouge.rouge2, json_array_get(expected, 1));
            check_value(item, "rougeL", rouge.rougeL, json_array_get(expected, 2));
            check_value(item, "rougeLsum", rouge.rougeLsum, json_array_get(expected, 3));
            with_rouge++;
        }
        arena_free(&arena);
    }
    require(with_rouge > 0);
    json_decref(stored);
}

static void stems_equal_nltk(void **state) {
    (void)state;
    json_t *stored = read_stored();
    json_t *stems = json_object_get(stored, "stems");
    require(json_object_size(stems) > 0);
    const char *word;
    json_t *stem;
    json_object_foreach (stems, word, stem) {
        Bytes letters = {0};
        bytes_append(&letters, word, strlen(word));
        bytes_truncate(&letters, stem_word(letters.data, letters.size));
        assert_string_equal(bytes_text(&letters), json_string_value(stem));
        bytes_free(&letters);
    }
    json_decref(stored);
}

static void sentences_end_where_the_rule_says(void **state) {
    (void)state;
    static const char *const splits[][2] = {
        {"It rains. ", "we stay"},
        {"Why?! ", "Because."},
        {"it rains . ", "we stay ."},
        {"\u201cGo.\u201d\u00a0", "We went."},
        {"(He said \"no.\") ", "We left."},
        {"Ask Dr.\n", "Ames"},
        {"\n", "\nA title"},
        {"We don't. ", "They do."},
        {"It was 1999. ", "Then"},
        {"Prof. A. Oke (e.g. in the U.S. or St. Ives) et al. agree. ", "So"},
        {"Wait... see a.org, 3.5 or \" this.", ""},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(splits); i++) {
        Bytes text = {0};
        bytes_printf(&text, "%s%s", splits[i][0], splits[i][1]);
        bytes_truncate(&text, sentence_size(bytes_text(&text)));
        assert_string_equal(bytes_text(&text), splits[i][0]);
        bytes_free(&text);
    }
}

enum { MOST_WORDS = 200 };

static void mark_with_full_table(Words reference, Words output, bool *marks) {
    static int table[MOST_WORDS + 1][MOST_WORDS + 1];
    for (size_t i = 1; i <= reference.count; i++) {
        for (size_t j = 1; j <= output.count; j++) {
            int longer = table[i][j - 1] > table[i - 1][j] ? table[i][j - 1] : table[i - 1][j];
            table[i][j] =
                reference.ids[i - 1] == output.ids[j - 1] ? table[i - 1][j - 1] + 1 : longer;
        }
    }
    for (size_t i = reference.count, j = output.count; i > 0 && j > 0;) {
        if (reference.ids[i - 1] == output.ids[j - 1]) {
            marks[--i] = true;
            j--;
        } else if (table[i][j - 1] > table[i - 1][j]) {
            j--;
        } else {
            i--;
        }
    }
}

static void subsequences_equal_those_of_a_full_table(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 400; seed++) {
        uint64_t distinct = (uint64_t)1 << seed % 9;
        size_t ids[2 * MOST_WORDS];
        for (size_t i = 0; i < COUNT_OF(ids); i++) {
            ids[i] = random_bits(seed, i + 2) % distinct;
        }
        Words reference = {ids, random_bits(seed, 0) % MOST_WORDS};
        Words output = {ids + MOST_WORDS, random_bits(seed, 1) % MOST_WORDS};
        bool marks[MOST_WORDS] = {0};
        bool expected[MOST_WORDS] = {0};
        Error error;
        assert_ok(subsequence_mark(reference, output, marks, &error), error);
        mark_with_full_table(reference, output, expected);
        assert_memory_equal(marks, expected, sizeof marks);
    }
}

static void long_texts_are_scored(void **state) {
    (void)state;
    enum { WORD_COUNT = 16000 };
    Bytes output = {0};
    Bytes reference = {0};
    for (int i = 0; i < WORD_COUNT; i++) {
        bytes_printf(&reference, "%d ", i);
        bytes_printf(&output, "%d ", (i + WORD_COUNT / 4) % WORD_COUNT);
    }
    ScoredText text = {bytes_text(&output), (const char *[]){bytes_text(&reference)}, 1};
    Error error;
    Rouge rouge;
    assert_ok(rouge_score(&text, 1, &rouge, &error), error);
    assert_near(rouge.rouge1, 100, 1e-10);
    assert_near(rouge.rouge2, 100.0 * (WORD_COUNT - 2) / (WORD_COUNT - 1), 1e-10);
    assert_near(rouge.rougeL, 75, 1e-10);
    assert_near(rouge.rougeLsum, 75, 1e-10);
    bytes_free(&output);
    bytes_free(&reference);
}

static void any_bytes_score_fully_against_themselves(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        char line[80] = "a b c d ";
        for (size_t i = strlen(line); i + 1 < sizeof line; i++) {
            line[i] = (char)random_bits(seed, i);
        }
        ScoredText text = {line, (const char *[]){"another text", line}, 2};
        Error error;
        double bleu;
        Rouge rouge;
        assert_ok(bleu_score(&text, 1, &bleu, &error), error);
        assert_ok(rouge_score(&text, 1, &rouge, &error), error);
        assert_near(bleu, 100, 1e-10);
        assert_near(rouge.rouge1 + rouge.rouge2 + rouge.rougeL + rouge.rougeLsum, 400, 1e-10);
    }
}

static void no_texts_score_zero_and_no_reference_is_refused(void **state) {
    (void)state;
    Error error;
    double bleu = 1;
    Rouge rouge = {1, 1, 1, 1};
    assert_ok(bleu_score(NULL, 0, &bleu, &error), error);
    assert_ok(rouge_score(NULL, 0, &rouge, &error), error);
    assert_near(bleu + rouge.rouge1 + rouge.rouge2 + rouge.rougeL + rouge.rougeLsum, 0, 0);
    ScoredText alone = {"a text", NULL, 0};
    assert_false(bleu_score(&alone, 1, &bleu, &error));
    assert_false(rouge_score(&alone, 1, &rouge, &error));
    assert_contains(error.message, "no reference");
}

static void rouge_reads_latin_script_only(void **state) {
    (void)state;
    assert_true(rouge_can_read("Zwei Bären überqueren die Straße."));
    assert_false(rouge_can_read("το πλοίο του 1999"));
    assert_false(rouge_can_read("渡轮中午出发"));
    assert_false(rouge_can_read(" ... "));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_equal_sacrebleu_and_rouge_score),
        cmocka_unit_test(stems_equal_nltk),
        cmocka_unit_test(sentences_end_where_the_rule_says),
        cmocka_unit_test(subsequences_equal_those_of_a_full_table),
        cmocka_unit_test(long_texts_are_scored),
        cmocka_unit_test(any_bytes_score_fully_against_themselves),
        cmocka_unit_test(no_texts_score_zero_and_no_reference_is_refused),
        cmocka_unit_test(rouge_reads_latin_script_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
