/* With the arguments FOLDER REFERENCES OUTPUT, checks that tokenizer instead and saves it, for
 * tests/parity/test_tokenizer.py. */
#include "base/json.h"
#include "base/random.h"
#include "text/samples.h"

static void check_folder(const char *folder, json_t *references, const char *output) {
    Error error;
    Tokenizer *tokenizer = sample_load(folder);
    assert_int_equal(tokenizer_frame(tokenizer).before_count, 0);
    sample_check_texts(tokenizer, references, false);
    sample_check_decodings(tokenizer, references);
    assert_ok(tokenizer_save(tokenizer, output, &error), error);
    tokenizer_free(tokenizer);
}

static void the_tiny_tokenizer_equals_its_references(void **state) {
    (void)state;
    json_t *references = sample_read("t5_tiny.json");
    check_folder(fixture_path("text/t5"), references, sample_folder(NULL));
    json_decref(references);
}

static void decodings_equal_the_references_before_and_after_saving(void **state) {
    (void)state;
    json_t *sample = sample_read("t5.json");
    size_t index;
    json_t *each;
    json_array_foreach (json_object_get(sample, "cases"), index, each) {
        const char *saved = sample_folder(NULL);
        json_object_set(each, "texts", json_object_get(sample, "texts"));
        check_folder(sample_folder(json_object_get(each, "files")), each, saved);
        check_folder(saved, each, saved);
    }
    require(index > 0);
    json_decref(sample);
}

static void decoding_undoes_encoding_among_ids_without_text(void **state) {
    (void)state;
    const char *parts[] = {"the", "Hund", "ä", "ß", "Q", "7", ".", "'s", "ing", "-"};
    Tokenizer *tokenizer = sample_load(fixture_path("text/t5"));
    int32_t size = tokenizer_size(tokenizer);
    const int32_t silent[] = {0, 1, 2, size - 1, size, INT32_MAX, -1, INT32_MIN};
    for (uint64_t seed = 0; seed < 200; seed++) {
        Error error;
        Bytes text = {0}, ids = {0}, mixed = {0};
        for (uint64_t i = 0; i < seed % 20; i++) {
            uint64_t key = random_bits(seed, i);
            bytes_printf(&text, "%s%s", i && random_bits(key, 0) % 2 ? " " : "",
                         parts[key % COUNT_OF(parts)]);
        }
        assert_ok(tokenizer_encode(tokenizer, text.data, text.size, &ids, &error), error);
        for (size_t i = 0; i < BYTES_COUNT(&ids, int32_t); i++) {
            BYTES_PUSH(&mixed, int32_t, silent[random_bits(seed, i) % COUNT_OF(silent)]);
            BYTES_PUSH(&mixed, int32_t, BYTES_ITEMS(&ids, int32_t)[i]);
        }
        sample_check_decoded(tokenizer, &mixed, false, bytes_text(&text), text.size);
        bytes_free(&text);
        bytes_free(&ids);
        bytes_free(&mixed);
    }
    tokenizer_free(tokenizer);
}

static void an_unknown_decoder_is_refused_when_it_is_used(void **state) {
    (void)state;
    json_t *files = json_pack("{s:s}", "tokenizer.json",
                              "{\"model\": {\"unk_id\": 0, \"vocab\": [[\"?\", 0]]}, "
                              "\"decoder\": {\"type\": \"CTC\"}}");
    Error error;
    Bytes text = {0};
    Tokenizer *tokenizer = sample_load(sample_folder(files));
    assert_false(tokenizer_decode(tokenizer, NULL, 0, false, &text, &error));
    assert_int_equal(error.kind, ERROR_INPUT);
    assert_contains(error.message, "cannot turn ids into text: the decoder 'CTC' is not supported");
    tokenizer_free(tokenizer);
    json_decref(files);
}

static void the_given_tokenizer_equals_its_references(void **state) {
    char **arguments = *state;
    Error error;
    json_t *references = json_read_object(arguments[2], &error);
    assert_ok(references, error);
    check_folder(arguments[1], references, arguments[3]);
    json_decref(references);
}

static void check_byt5(const Tokenizer *tokenizer, json_t *reference) {
    assert_int_equal(tokenizer_size(tokenizer),
                     json_integer_value(json_object_get(reference, "size")));
    sample_check_texts(tokenizer, reference, false);
    sample_check_decodings(tokenizer, reference);
}

static void byt5_equals_the_references_before_and_after_saving(void **state) {
    (void)state;
    sample_check_before_and_after_saving("byt5.json", check_byt5);
}

int main(int count, char **arguments) {
    const struct CMUnitTest given[] = {
        cmocka_unit_test_prestate(the_given_tokenizer_equals_its_references, (void *)arguments),
    };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(byt5_equals_the_references_before_and_after_saving),
        cmocka_unit_test(the_tiny_tokenizer_equals_its_references),
        cmocka_unit_test(decodings_equal_the_references_before_and_after_saving),
        cmocka_unit_test(decoding_undoes_encoding_among_ids_without_text),
        cmocka_unit_test(an_unknown_decoder_is_refused_when_it_is_used),
    };
    return count == 4 ? cmocka_run_group_tests(given, NULL, NULL)
                      : cmocka_run_group_tests(tests, NULL, NULL);
}
