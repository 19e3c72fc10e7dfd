#include <string.h>

#include "base/files.h"
#include "base/random.h"
#include "base/strings.h"
#include "text/samples.h"

static json_t *references;

static json_t *case_at(size_t index) {
    return json_array_get(references, index);
}

static const char *write_case(size_t index) {
    return sample_folder(json_object_get(case_at(index), "files"));
}

static void check_pair(const Tokenizer *tokenizer, json_t *reference) {
    Error error;
    Bytes ids = {0}, types = {0};
    PairFrame frame = tokenizer_pair_frame(tokenizer);
    bytes_append(&ids, frame.before, frame.before_count * sizeof(int32_t));
    assert_ok(tokenizer_encode(tokenizer, "a", 1, &ids, &error), error);
    bytes_append(&ids, frame.between, frame.between_count * sizeof(int32_t));
    size_t second = ids.size;
    assert_ok(tokenizer_encode(tokenizer, "the b", 5, &ids, &error), error);
    bytes_append(&ids, frame.after, frame.after_count * sizeof(int32_t));
    while (types.size < ids.size) {
        BYTES_PUSH(&types, int32_t, types.size < second ? 0 : frame.second_type);
    }
    sample_check_ids(&ids, json_object_get(reference, "pair"), reference, "pair", 0);
    sample_check_ids(&types, json_object_get(reference, "types"), reference, "types", 0);
}

static json_int_t number_at(const json_t *reference, const char *key) {
    return json_integer_value(json_object_get(reference, key));
}

static void check_folder(const char *folder, json_t *reference) {
    Tokenizer *tokenizer = sample_load(folder);
    assert_int_equal(tokenizer_size(tokenizer), number_at(reference, "size"));
    assert_int_equal(tokenizer_max_length(tokenizer), number_at(reference, "max_length"));
    assert_int_equal(tokenizer_mask_id(tokenizer), number_at(reference, "mask"));
    assert_int_equal(tokenizer_pad_id(tokenizer), number_at(reference, "pad"));
    sample_check_texts(tokenizer, reference, false);
    sample_check_texts(tokenizer, reference, true);
    check_pair(tokenizer, reference);
    Bytes continuing = {0};
    for (int32_t id = -1; id <= tokenizer_size(tokenizer); id++) {
        if (tokenizer_continues_word(tokenizer, id)) {
            BYTES_PUSH(&continuing, int32_t, id);
        }
    }
    sample_check_ids(&continuing, json_object_get(reference, "continuing"), reference, "continuing",
                     0);
    tokenizer_free(tokenizer);
}

static Digest digest_of(const char *folder) {
    Error error;
    Digest digest;
    Tokenizer *tokenizer = sample_load(folder);
    assert_ok(tokenizer_digest(tokenizer, &digest, &error), error);
    tokenizer_free(tokenizer);
    return digest;
}

static void the_digest_follows_the_content_and_not_the_path(void **state) {
    (void)state;
    json_t *seen = json_object();
    for (size_t i = 0; case_at(i); i++) {
        Digest digest = digest_of(write_case(i)), again = digest_of(write_case(i));
        assert_string_equal(digest.hex, again.hex);
        json_t *ids = json_object_get(case_at(i), "ids");
        json_t *earlier = json_object_get(seen, digest.hex);
        require(!earlier || json_equal(earlier, ids));
        json_object_set(seen, digest.hex, ids);
    }
    json_decref(seen);
}

static void copy_tokenizer(const char *from, const char *to) {
    Error error;
    Tokenizer *tokenizer = sample_load(from);
    assert_ok(tokenizer_save(tokenizer, to, &error), error);
    tokenizer_free(tokenizer);
}

static void ids_equal_the_references(void **state) {
    (void)state;
    require(case_at(0));
    for (size_t i = 0; case_at(i); i++) {
        check_folder(write_case(i), case_at(i));
    }
}

static void saving_in_place_keeps_the_ids(void **state) {
    (void)state;
    for (size_t i = 0; case_at(i); i++) {
        const char *folder = write_case(i);
        copy_tokenizer(folder, folder);
        check_folder(folder, case_at(i));
    }
}

static void saving_replaces_another_tokenizer(void **state) {
    (void)state;
    json_t *stale = json_pack("{s:s, s:s, s:s, s:s, s:s}", "vocab.txt", "stale\n",
                              "added_tokens.json", "{\"a\": 1}", "special_tokens_map.json", "{",
                              "tokenizer.json", "{}", "config.json", "{\"model_type\": \"bert\"}");
    for (size_t i = 0; case_at(i); i++) {
        const char *folder = sample_folder(stale);
        copy_tokenizer(write_case(i), folder);
        check_folder(folder, case_at(i));

        Error error;
        Path path;
        assert_ok(path_format(&path, &error, "%s/vocab.txt", folder), error);
        bool had = json_object_get(json_object_get(case_at(i), "files"), "vocab.txt");
        assert_int_equal(path_is_file(path.text), had);
        assert_ok(path_format(&path, &error, "%s/config.json", folder), error);
        assert_true(path_is_file(path.text));
    }
    json_decref(stale);
}

/* Transformers 4.44 cannot load merges that are pairs, which is how 5.x saves them. */
static void merges_are_saved_as_strings(void **state) {
    (void)state;
    json_t *files = sample_files(references, "dropped bytes");
    assert_contains(json_string_value(json_object_get(files, "tokenizer.json")),
                    "[[\"Ġ\", \"t\"], ");
    Tokenizer *tokenizer = sample_load(sample_folder(files));
    assert_contains(tokenizer_description(tokenizer), "\"merges\": [\"Ġ t\", \"h e\", ");
    tokenizer_free(tokenizer);
}

static void saving_into_a_missing_folder_fails(void **state) {
    (void)state;
    Error error;
    Tokenizer *tokenizer = sample_load(write_case(0));
    assert_false(tokenizer_save(tokenizer, scratch_path("absent"), &error));
    assert_int_equal(error.kind, ERROR_RUN);
    tokenizer_free(tokenizer);
}

static void a_byte_order_mark_changes_nothing(void **state) {
    (void)state;
    for (size_t i = 0; case_at(i); i++) {
        json_t *files = json_object();
        const char *name;
        json_t *text;
        json_object_foreach (json_object_get(case_at(i), "files"), name, text) {
            json_object_set_new(files, name,
                                json_sprintf("%s%s",
                                             string_ends_with(name, ".model") ? "" : "\xef\xbb\xbf",
                                             json_string_value(text)));
        }
        check_folder(sample_folder(files), case_at(i));
        json_decref(files);
    }
}

static void broken_text_is_refused(void **state) {
    (void)state;
    const char *texts[] = {"tea\xe3\x81", "caf\xe9", "the\xed\xa0\x80", "the\xc0\x80",
                           "the\xf4\x90\x80\x80"};
    Tokenizer *tokenizer = sample_load(write_case(0));
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        Error error;
        Bytes ids = {0};
        assert_false(tokenizer_encode(tokenizer, texts[i], strlen(texts[i]), &ids, &error));
        assert_int_equal(error.kind, ERROR_INPUT);
        assert_contains(error.message, "byte 4 of the text is not UTF-8");
        assert_int_equal(ids.size, 0);
    }
    tokenizer_free(tokenizer);
}

/* The longer texts outgrow the stack buffer that single words use. */
static void a_text_equals_its_words_encoded_alone(void **state) {
    (void)state;
    const char *parts[] = {"un", "aff", "a", "The",        "[MASK]",     ",",
                           "中", "한",  "İ", "\U0001d16d", "\U0001d160", "\u200b"};
    Tokenizer *tokenizer = sample_load(write_case(0));
    for (uint64_t seed = 0; seed < 50; seed++) {
        Error error;
        Bytes text = {0}, whole = {0}, by_word = {0};
        for (uint64_t index = 0; index <= seed * seed; index++) {
            uint64_t key = random_bits(seed, index);
            size_t start = text.size;
            for (uint64_t i = 0; i <= key % 4; i++) {
                bytes_printf(&text, "%s", parts[random_bits(key, i) % COUNT_OF(parts)]);
            }
            assert_ok(
                tokenizer_encode(tokenizer, text.data + start, text.size - start, &by_word, &error),
                error);
            bytes_printf(&text, " ");
        }
        assert_ok(tokenizer_encode(tokenizer, text.data, text.size, &whole, &error), error);
        assert_int_equal(whole.size, by_word.size);
        assert_memory_equal(bytes_text(&whole), bytes_text(&by_word), whole.size);
        bytes_free(&text);
        bytes_free(&whole);
        bytes_free(&by_word);
    }
    tokenizer_free(tokenizer);
}

int main(void) {
    references = sample_cases();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_equal_the_references),
        cmocka_unit_test(the_digest_follows_the_content_and_not_the_path),
        cmocka_unit_test(saving_in_place_keeps_the_ids),
        cmocka_unit_test(saving_replaces_another_tokenizer),
        cmocka_unit_test(merges_are_saved_as_strings),
        cmocka_unit_test(saving_into_a_missing_folder_fails),
        cmocka_unit_test(a_byte_order_mark_changes_nothing),
        cmocka_unit_test(broken_text_is_refused),
        cmocka_unit_test(a_text_equals_its_words_encoded_alone),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    json_decref(references);
    return failures;
}
