#include <string.h>

#include "text/samples.h"

static json_t *cases;

/* `expected` has a bar after each word. */
static void check_words(const char *name, const char *text, const char *expected) {
    Error error;
    Bytes spans = {0}, words = {0};
    Tokenizer *tokenizer = sample_load(sample_folder(sample_files(cases, name)));
    assert_ok(tokenizer_split_words(tokenizer, text, strlen(text), &spans, &error), error);
    for (size_t i = 0; i < BYTES_COUNT(&spans, TextSpan); i++) {
        TextSpan span = BYTES_ITEMS(&spans, TextSpan)[i];
        bytes_printf(&words, "%.*s|", (int)(span.end - span.start), text + span.start);
    }
    assert_string_equal(bytes_text(&words), expected);
    bytes_free(&spans);
    bytes_free(&words);
    tokenizer_free(tokenizer);
}

static void raw_text_is_split_as_the_tokenizer_splits_it(void **state) {
    (void)state;
    check_words("vocabulary alone", " Flights Berlin-Munich,Vienna\n",
                "Flights|Berlin|-|Munich|,|Vienna|");
    check_words("vocabulary alone", "在北京 Café [MASK]!", "在|北|京|Café|[MASK]|!|");
    check_words("vocabulary alone", " \t", "");
    check_words("RoBERTa", "It's  B52... <mask> ", "It|'s|B|52|...|<mask>|");
    check_words("vocabulary alone", "Cafe\u0301 a\u200bb \u200b a\u2260b 한",
                "Cafe\u0301|a\u200bb|a|\u2260|b|한|");
}

static void a_split_at_spaces_alone_is_made_finer(void **state) {
    (void)state;
    check_words("XLM-R", "在北京 Berlin-Munich, <mask>", "在|北|京|Berlin|-|Munich|,|<mask>|");
    check_words("XLM-R", "ที่ไทย かな Ａ™ ye\u0301", "ที่|ไ|ท|ย|か|な|Ａ™|ye\u0301|");
}

int main(void) {
    cases = sample_cases();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(raw_text_is_split_as_the_tokenizer_splits_it),
        cmocka_unit_test(a_split_at_spaces_alone_is_made_finer),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    json_decref(cases);
    return failures;
}
