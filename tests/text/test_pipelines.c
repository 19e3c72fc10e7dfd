/* Offsets and decoded texts; test_tokenizer.c checks the rest of these cases. With the arguments
 * FOLDER REFERENCES, checks that tokenizer against each line of that file instead, for
 * tests/parity/test_tokenizer_pipelines.py. */
#include <stdio.h>
#include <string.h>

#include "text/common/unicode.h"
#include "text/samples.h"
#include "text/spelling.h"

/* The references count code points. */
static Bytes in_characters(const char *text, size_t size, const Bytes *spans) {
    Bytes counts = {0}, offsets = {0};
    for (int32_t at = 0, count = 0; at <= (int32_t)size; at++) {
        bool is_inside = text_is_inside_character(text[at]);
        BYTES_PUSH(&counts, int32_t, is_inside ? -1 : count++);
    }
    require(counts.data);
    for (size_t i = 0; i < BYTES_COUNT(spans, TextSpan); i++) {
        TextSpan span = BYTES_ITEMS(spans, TextSpan)[i];
        require(span.start <= span.end && span.end <= size);
        BYTES_PUSH(&offsets, int32_t, BYTES_ITEMS(&counts, int32_t)[span.start]);
        BYTES_PUSH(&offsets, int32_t, BYTES_ITEMS(&counts, int32_t)[span.end]);
    }
    bytes_free(&counts);
    return offsets;
}

static json_t *item_of(const json_t *reference, const char *key, size_t index) {
    json_t *item = json_array_get(json_object_get(reference, key), index);
    require(item);
    return item;
}

static void check_text(const Tokenizer *tokenizer, json_t *reference, size_t index) {
    Error error;
    Bytes ids = {0}, spans = {0};
    const char *text = json_string_value(item_of(reference, "texts", index));
    size_t size = json_string_length(item_of(reference, "texts", index));
    assert_ok(tokenizer_encode_with_offsets(tokenizer, text, size, &ids, &spans, &error), error);
    sample_check_ids(&ids, item_of(reference, "plain_ids", index), reference, "ids with offsets",
                     index);
    Bytes offsets = in_characters(text, size, &spans);
    bytes_free(&spans);
    sample_check_ids(&offsets, item_of(reference, "offsets", index), reference, "offsets", index);

    assert_ok(tokenizer_encode(tokenizer, text, size, &ids, &error), error);
    json_t *decoded = item_of(reference, "decoded", index);
    sample_check_decoded(tokenizer, &ids, false, json_string_value(decoded),
                         json_string_length(decoded));
    sample_check_ids(&ids, item_of(reference, "plain_ids", index), reference, "ids", index);
}

static void check_reference(const Tokenizer *tokenizer, json_t *reference) {
    size_t count = json_array_size(json_object_get(reference, "texts"));
    require(count > 0);
    for (size_t index = 0; index < count; index++) {
        check_text(tokenizer, reference, index);
    }
    sample_check_decodings(tokenizer, reference);
}

static void offsets_and_texts_equal_the_references_before_and_after_saving(void **state) {
    (void)state;
    sample_check_before_and_after_saving("pipelines.json", check_reference);
}

/* `expected` has a bar after each token. */
static void check_spelled(json_t *cases, const char *name, const char *text, const char *expected) {
    Error error;
    Bytes ids = {0}, spelled = {0};
    Tokenizer *tokenizer = sample_load(sample_folder(sample_files(cases, name)));
    json_t *spellings = tokenizer_spellings(tokenizer, &error);
    assert_ok(spellings && tokenizer_encode(tokenizer, text, strlen(text), &ids, &error), error);
    for (size_t i = 0; i < BYTES_COUNT(&ids, int32_t); i++) {
        json_t *token = json_array_get(spellings, (size_t)BYTES_ITEMS(&ids, int32_t)[i]);
        bytes_printf(&spelled, "%s|", json_string_value(token));
    }
    assert_string_equal(bytes_text(&spelled), expected);
    bytes_free(&ids);
    bytes_free(&spelled);
    json_decref(spellings);
    tokenizer_free(tokenizer);
}

static void tokens_are_spelled_without_their_marks(void **state) {
    (void)state;
    json_t *cases = sample_cases();
    check_spelled(cases, "ELECTRA", "thea [MASK]", "the|a|[MASK]|");
    check_spelled(cases, "RoBERTa", " theéñ", "the|é|\uFFFD|\uFFFD|");
    check_spelled(cases, "Gemma", " the~ñ", "the|~|\uFFFD|\uFFFD|");
    json_decref(cases);
}

static void a_pattern_without_end_is_an_error(void **state) {
    (void)state;
    json_t *files = json_pack(
        "{s:s}", "tokenizer.json",
        "{\"model\": {\"unk_id\": 0, \"vocab\": [[\"?\", 0]]}, \"normalizer\": {\"type\": "
        "\"Replace\", \"pattern\": {\"Regex\": \"(a|aa|a{3})+[bc]\"}, \"content\": \"\"}}");
    char text[100];
    memset(text, 'a', sizeof text);
    Error error;
    Bytes ids = {0};
    Tokenizer *tokenizer = sample_load(sample_folder(files));
    assert_false(tokenizer_encode(tokenizer, text, sizeof text, &ids, &error));
    assert_int_equal(error.kind, ERROR_INPUT);
    assert_contains(error.message, "too many steps");
    bytes_free(&ids);
    tokenizer_free(tokenizer);
    json_decref(files);
}

static void the_given_tokenizer_equals_its_references(void **state) {
    char **arguments = *state;
    Tokenizer *tokenizer = sample_load(arguments[1]);
    FILE *stream = fopen(arguments[2], "rb");
    require(stream);
    size_t count = 0;
    for (json_t *reference;
         (reference = json_loadf(stream, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL));) {
        check_reference(tokenizer, reference);
        count += json_array_size(json_object_get(reference, "texts"));
        json_decref(reference);
    }
    printf("checked %zu texts\n", count);
    fclose(stream);
    tokenizer_free(tokenizer);
}

int main(int count, char **arguments) {
    const struct CMUnitTest given[] = {
        cmocka_unit_test_prestate(the_given_tokenizer_equals_its_references, (void *)arguments),
    };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_and_texts_equal_the_references_before_and_after_saving),
        cmocka_unit_test(tokens_are_spelled_without_their_marks),
        cmocka_unit_test(a_pattern_without_end_is_an_error),
    };
    return count == 3 ? cmocka_run_group_tests(given, NULL, NULL)
                      : cmocka_run_group_tests(tests, NULL, NULL);
}
