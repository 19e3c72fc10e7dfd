/* Every code point against the tokenizers package, whichever utf8proc and PCRE2 are installed. */
#include "base/hash.h"
#include "text/pipeline/normalizers.h"
#include "text/pipeline/pattern.h"
#include "text/samples.h"

enum { PROBE_BYTES = 32 };

typedef void Step(const void *subject, Text text, Hash *hash);

static void check_sweep(Step *step, const void *subject, const json_t *reference) {
    Hash hash = hash_start(HASH_SHA256);
    for (int32_t code = 0; code < UNICODE_END; code = code == 0xd7ff ? 0xe000 : code + 1) {
        const int32_t probe[] = {'a', 0x1d16d, code, 0x1d165, ' ', 'a', code, 'a'};
        char text[PROBE_BYTES];
        char *end = text;
        for (size_t i = 0; i < COUNT_OF(probe); i++) {
            end = text_put(end, probe[i]);
        }
        step(subject, (Text){text, (size_t)(end - text)}, &hash);
    }
    Error error;
    Digest digest;
    assert_ok(hash_finish(&hash, &digest, &error), error);
    assert_string_equal(digest.hex, json_string_value(json_object_get(reference, "sha256")));
}

/* Valid until the next call. */
static Text normalized(const Normalizers *normalizers, Text text) {
    static PieceBuffer buffers[2];
    Guard guard = guard_for(text.size);
    text = normalizers_apply(normalizers, (Piece){text, NULL}, buffers, &guard).text;
    require(guard.fault == FAULT_NONE);
    return text;
}

static void hash_normalized(const void *normalizers, Text text, Hash *hash) {
    text = normalized(normalizers, text);
    hash_add(hash, text.data, text.size);
}

static void hash_ids(const void *tokenizer, Text text, Hash *hash) {
    static Bytes ids;
    Error error;
    bytes_truncate(&ids, 0);
    assert_ok(tokenizer_encode(tokenizer, text.data, text.size, &ids, &error), error);
    for (size_t i = 0; i < BYTES_COUNT(&ids, int32_t); i++) {
        hash_add(hash, &(uint8_t){(uint8_t)BYTES_ITEMS(&ids, int32_t)[i]}, 1);
    }
}

static void every_character_is_normalized_and_split_alike(void **state) {
    (void)state;
    json_t *sweeps = sample_read("sweeps.json");
    size_t index;
    json_t *sweep;
    json_array_foreach (json_object_get(sweeps, "normalizers"), index, sweep) {
        Error error;
        StepMemory memory = {0};
        Normalizers normalizers;
        assert_ok(
            normalizers_load(&normalizers, json_object_get(sweep, "normalizer"), &memory, &error),
            error);
        check_sweep(hash_normalized, &normalizers, sweep);
        step_memory_free(&memory);
    }
    require(index > 0);
    sweep = json_object_get(sweeps, "ids");
    Tokenizer *tokenizer = sample_load(sample_folder(json_object_get(sweep, "files")));
    check_sweep(hash_ids, tokenizer, sweep);
    tokenizer_free(tokenizer);
    json_decref(sweeps);
}

static void every_character_matches_the_same_patterns(void **state) {
    (void)state;
    Bytes all = {0};
    for (int32_t code = 0; code < UNICODE_END; code = code == 0xd7ff ? 0xe000 : code + 1) {
        char character[4];
        bytes_append(&all, character, (size_t)(text_put(character, code) - character));
    }
    json_t *sweeps = sample_read("sweeps.json");
    size_t index;
    json_t *sweep;
    json_array_foreach (json_object_get(sweeps, "patterns"), index, sweep) {
        Error error;
        Pattern pattern;
        json_t *expression = json_object_get(sweep, "expression");
        Text text = {json_string_value(expression), json_string_length(expression)};
        assert_ok(pattern_compile(&pattern, text, &error), error);
        PatternSearch search = {.pattern = &pattern, .text = {all.data, all.size}};
        Hash hash = hash_start(HASH_SHA256);
        while (pattern_search_next(&search)) {
            hash_add(&hash, all.data + search.start, search.end - search.start);
        }
        assert_true(pattern_search_end(&search));
        Digest digest;
        assert_ok(hash_finish(&hash, &digest, &error), error);
        assert_string_equal(digest.hex, json_string_value(json_object_get(sweep, "sha256")));
        pattern_free(&pattern);
    }
    require(index > 0);
    json_decref(sweeps);
    bytes_free(&all);
}

static void no_character_more_than_triples(void **state) {
    (void)state;
    for (int strip = 0; strip < 2; strip++) {
        Error error;
        StepMemory memory = {0};
        Normalizers normalizers;
        json_t *step =
            json_pack("{s:s, s:b, s:b, s:b, s:b}", "type", "BertNormalizer", "clean_text", false,
                      "handle_chinese_chars", true, "strip_accents", strip, "lowercase", true);
        assert_ok(normalizers_load(&normalizers, step, &memory, &error), error);
        for (int32_t code = 0; code < UNICODE_END; code++) {
            char in[4];
            Text text = {in, (size_t)(text_put(in, code) - in)};
            require(normalized(&normalizers, text).size <= 3 * text.size);
        }
        json_decref(step);
        step_memory_free(&memory);
    }
}

int main(void) {
    unicode_prepare();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_character_is_normalized_and_split_alike),
        cmocka_unit_test(every_character_matches_the_same_patterns),
        cmocka_unit_test(no_character_more_than_triples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
