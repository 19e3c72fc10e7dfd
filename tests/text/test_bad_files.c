#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/random.h"
#include "text/samples.h"

#define MODEL                                                                                      \
    "'model': {'unk_token': '?', 'continuing_subword_prefix': '##', "                              \
    "'max_input_chars_per_word': 9, 'vocab': {'?': 0}}"
#define STEPS MODEL ", 'pre_tokenizer': {'type': 'BertPreTokenizer'}"

/* Each file stands beside a sound vocab.txt. Apostrophes in `text` stand for quotation marks. */
static const struct {
    const char *file, *text, *message;
} BAD_FILES[] = {
    {"vocab.txt", "", "vocab.txt: the vocabulary lacks '[UNK]'"},
    {"vocab.txt", "[UNK]\ncaf\xe9\n", "vocab.txt:2: not UTF-8"},
    {"vocab.txt", "[UNK]\na\na\n", "'[SEP]' cannot be given an id"},
    {"vocab.txt", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
    {"config.json", "{'model_type': 'gpt2'}",
     "config.json: the tokenizer of the model type 'gpt2'"},
    {"tokenizer.json", "{\n'model': {", "tokenizer.json:2: not valid JSON"},
    {"tokenizer.json", "[]", "expected a JSON object"},
    {"tokenizer.json", "{}", "there is no 'model'"},
    {"tokenizer.json", "{'model': {'type': 'WordLevel'}}", "model 'WordLevel' is not supported"},
    {"tokenizer.json", "{'model': {'type': 'WordPiece'}}", "maps tokens to ids"},
    {"tokenizer.json", "{'model': {'type': 'WordPiece', 'vocab': {'a': -1}}}", "the id of 'a'"},
    {"tokenizer.json", "{" MODEL "}", "pre-tokenizer 'none' is not supported"},
    {"tokenizer.json", "{" STEPS ", 'normalizer': {'type': 'NFKC'}}", "'NFKC' is not supported"},
    {"tokenizer.json", "{" STEPS ", 'normalizer': {'type': 'BertNormalizer'}}", "true or false"},
    {"tokenizer.json", "{" STEPS ", 'post_processor': {'type': 'Sequence'}}", "'Sequence' is not"},
    {"tokenizer.json", "{" STEPS ", 'post_processor': {'type': 'TemplateProcessing'}}", "once"},
    {"tokenizer.json",
     "{" STEPS ", 'post_processor': {'type': 'BertProcessing', 'cls': ['?', 0], 'sep': ['!', 1]}}",
     "not in the vocabulary"},
    {"tokenizer.json", "{" STEPS ", 'added_tokens': [{'id': 1}]}", "needs 'content'"},
    {"tokenizer.json", "{" STEPS ", 'truncation': {'direction': 'Left'}}", "on the left"},
    {"tokenizer_config.json", "{'tokenizer_class': 'BertJapaneseTokenizer'}",
     "tokenizer_config.json: the tokenizer class 'BertJapaneseTokenizer' is not supported"},
    {"tokenizer_config.json", "{'tokenizer_class': 'TokenizersBackend'}", "needs this file"},
    {"tokenizer_config.json", "{'tokenizer_class': 7}", "'tokenizer_class' must be"},
    {"tokenizer_config.json", "{'auto_map': {'AutoTokenizer': ['a', null]}}", "Python code"},
    {"tokenizer_config.json", "{'do_lower_case': 'false'}", "'do_lower_case' must be true or"},
    {"tokenizer_config.json", "{'model_max_length': 'long'}", "must be a number"},
    {"tokenizer_config.json", "{'truncation_side': 'left'}", "must be 'right'"},
    {"tokenizer_config.json", "{'init_inputs': [1]}", "must be empty"},
    {"tokenizer_config.json", "{'cls_token': null}", "'cls_token' is empty"},
    {"tokenizer_config.json", "{'added_tokens_decoder': {'x': {}}}", "must map ids to tokens"},
    {"special_tokens_map.json", "{'sep_token': 3}", "special_tokens_map.json: 'sep_token' must"},
    {"special_tokens_map.json", "{'additional_special_tokens': [3]}", "a list of tokens"},
    {"added_tokens.json", "{'[MASK]': 4, 'a': 4}", "shares its id"},
    {"added_tokens.json", "{'a': 'b'}", "added_tokens.json: the id of 'a'"},
    {"added_tokens.json", "{'\\u200b': 5}", "leaves nothing of the added token"},
};

static const char *folder_with(const char *file, const char *text) {
    Bytes quoted = {0};
    for (; *text; text++) {
        bytes_append(&quoted, *text == '\'' ? "\"" : text, 1);
    }
    json_t *files = json_pack("{s:s}", "vocab.txt", "[UNK]\n[CLS]\n[SEP]\n[PAD]\n[MASK]\n");
    json_object_set_new(files, file, json_string_nocheck(bytes_text(&quoted)));
    const char *folder = sample_folder(files);
    json_decref(files);
    bytes_free(&quoted);
    return folder;
}

static void check_refused(const char *folder, const char *message) {
    Error error;
    assert_null(tokenizer_load(folder, &error));
    assert_int_equal(error.kind, ERROR_INPUT);
    assert_contains(error.message, folder);
    assert_contains(error.message, message);
}

static void each_fault_is_named(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(BAD_FILES); i++) {
        check_refused(folder_with(BAD_FILES[i].file, BAD_FILES[i].text), BAD_FILES[i].message);
    }
    char long_token[2000] = "[UNK]\n";
    memset(long_token + 6, 'a', 1025);
    check_refused(folder_with("vocab.txt", long_token), "over the limit of 1024 bytes");
}

static void missing_files_are_named(void **state) {
    (void)state;
    check_refused(scratch_path("absent"), "no such folder");
    check_refused(sample_folder(NULL), "no tokenizer.json or vocab.txt");

    /* Taking lost settings for absent ones would lower the case for a cased model. */
    Error error;
    Path link;
    const char *folder = folder_with("config.json", "{}");
    assert_ok(path_format(&link, &error, "%s/tokenizer_config.json", folder), error);
    require(symlink("lost", link.text) == 0);
    check_refused(folder, "broken link");
}

/* Gives one value, somewhere inside, another type. */
static void damage(json_t *value, uint64_t key) {
    for (;; key = random_bits(key, 0)) {
        size_t count = json_array_size(value) + json_object_size(value);
        if (count == 0) {
            return;
        }
        size_t index = key % count;
        void *member = json_object_iter(value);
        for (size_t i = 0; member && i < index; i++) {
            member = json_object_iter_next(value, member);
        }
        json_t *child = member ? json_object_iter_value(member) : json_array_get(value, index);
        if (json_array_size(child) + json_object_size(child) > 0 && random_bits(key, 1) % 4) {
            value = child;
            continue;
        }
        const char *values[] = {"null", "true", "-1", "1",  "99999999999",
                                "\"\"", "[]",   "{}", "[1]"};
        json_t *other =
            json_loads(values[random_bits(key, 2) % COUNT_OF(values)], JSON_DECODE_ANY, NULL);
        require((member ? json_object_iter_set_new(value, member, other)
                        : json_array_set_new(value, index, other)) == 0);
        return;
    }
}

static const char *damaged_folder(json_t *sound, uint64_t seed) {
    json_t *files = json_deep_copy(sound);
    const char *name;
    json_t *text;
    json_object_foreach (files, name, text) {
        json_t *parsed = json_loads(json_string_value(text), 0, NULL);
        if (parsed && random_named(seed, name) % 2) {
            char content[8192];
            damage(parsed, random_bits(random_named(seed, name), 0));
            size_t size = json_dumpb(parsed, content, sizeof content, 0);
            require(size <= sizeof content && json_string_setn(text, content, size) == 0);
        }
        json_decref(parsed);
    }
    const char *folder = sample_folder(files);
    json_decref(files);
    return folder;
}

static void damaged_files_load_or_give_an_input_error(void **state) {
    (void)state;
    json_t *references = sample_read("cases.json");
    json_t *cases = json_object_get(references, "cases");
    for (uint64_t seed = 0; seed < 1000; seed++) {
        json_t *sound = json_array_get(cases, seed % json_array_size(cases));
        const char *folder = damaged_folder(json_object_get(sound, "files"), seed);
        Error error;
        Tokenizer *tokenizer = tokenizer_load(folder, &error);
        if (!tokenizer) {
            assert_int_equal(error.kind, ERROR_INPUT);
            assert_contains(error.message, folder);
            continue;
        }
        const char text[] = "The unaffable <x> [MASK] Néw York 中文";
        Bytes ids = {0};
        assert_ok(tokenizer_encode(tokenizer, text, strlen(text), &ids, &error), error);
        for (size_t i = 0; i < BYTES_COUNT(&ids, int32_t); i++) {
            assert_in_range(BYTES_ITEMS(&ids, int32_t)[i], 0, tokenizer_size(tokenizer) - 1);
        }
        bytes_free(&ids);
        tokenizer_free(tokenizer);
    }
    json_decref(references);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_is_named),
        cmocka_unit_test(missing_files_are_named),
        cmocka_unit_test(damaged_files_load_or_give_an_input_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
