#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/random.h"
#include "text/samples.h"

#define MODEL                                                                                      \
    "'model': {'unk_token': '?', 'continuing_subword_prefix': '##', "                              \
    "'max_input_chars_per_word': 9, 'vocab': {'?': 0}}"
#define STEPS MODEL ", 'pre_tokenizer': {'type': 'BertPreTokenizer'}"
#define BPE(settings) "'model': {'type': 'BPE', 'vocab': {'a': 0, 'aa': 1}, " settings "}"
#define BYTES ", 'pre_tokenizer': {'type': 'ByteLevel', 'add_prefix_space': false}"
#define UNIGRAM "'model': {'unk_id': 0, 'vocab': [['?', 0]]}"
#define MARKS(settings) ", 'pre_tokenizer': {'type': 'Metaspace', 'replacement': '▁'" settings "}"
#define TABLE(base64)                                                                              \
    "{" UNIGRAM MARKS(                                                                             \
        "") ", 'normalizer': {'type': 'Precompiled', 'precompiled_charsmap': '" base64 "'}}"
#define SPLIT(expression)                                                                          \
    "{" MODEL ", 'pre_tokenizer': {'type': 'Split', 'behavior': 'Isolated', 'invert': false, "     \
    "'pattern': {'Regex': '" expression "'}}}"
#define SEQUENCE(steps) "{'type': 'Sequence', 'normalizers': [" steps "]}"
#define FOUR(step) step ", " step ", " step ", " step
#define GROW "{'type': 'Replace', 'pattern': {'String': 'a'}, 'content': 'aaaaaaaa'}"
#define FRAME "{'type': 'BertProcessing', 'cls': ['?', 0], 'sep': ['?', 0]}"
#define PART(id, type) "{'Sequence': {'id': '" id "', 'type_id': " type "}}"
#define PAIR(parts)                                                                                \
    "{" STEPS ", 'post_processor': {'type': 'TemplateProcessing', 'single': [" PART(               \
        "A", "0") "], 'pair': [" parts "]}}"

/* Each file stands beside a sound vocab.txt. Apostrophes in `text` stand for quotation marks. */
static const struct {
    const char *file, *text, *message;
} BAD_FILES[] = {
    {"vocab.txt", "", "vocab.txt: the vocabulary lacks '[UNK]'"},
    {"vocab.txt", "[UNK]\ncaf\xe9\n", "vocab.txt:2: not UTF-8"},
    {"vocab.txt", "[UNK]\na\na\n", "'[SEP]' cannot be given an id"},
    {"vocab.txt", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
    {"config.json", "{'model_type': 'xlnet'}",
     "config.json: the tokenizer of the model type 'xlnet'"},
    {"tokenizer.json", "{\n'model': {", "tokenizer.json:2: not valid JSON"},
    {"tokenizer.json", "[]", "expected a JSON object"},
    {"tokenizer.json", "{}", "there is no 'model'"},
    {"tokenizer.json", "{'model': {'type': 'WordLevel'}}", "model 'WordLevel' is not supported"},
    {"tokenizer.json", "{'model': {'type': 'WordPiece'}}", "maps tokens to ids"},
    {"tokenizer.json", "{'model': {'type': 'WordPiece', 'vocab': {'a': -1}}}", "the id of 'a'"},
    {"tokenizer.json", "{" MODEL ", 'pre_tokenizer': {'type': 'UnicodeScripts'}}",
     "pre-tokenizer 'UnicodeScripts' is not supported"},
    {"tokenizer.json", "{" MODEL ", 'pre_tokenizer': {'type': 'Digits'}}",
     "a setting of this Digits"},
    {"tokenizer.json", SPLIT("(a"), "'(a' is not valid: missing closing parenthesis"},
    {"tokenizer.json", SPLIT("a|\\\\w+"), "is not supported, from byte 3 on"},
    {"tokenizer.json", SPLIT("\\\\p{Han}"), "is not supported, from byte 1 on"},
    {"tokenizer.json", SPLIT("[^a[bc]]"), "is not supported, from byte 4 on"},
    {"tokenizer.json", SPLIT("a{1,3}+"), "is not supported, from byte 6 on"},
    {"tokenizer.json",
     "{" STEPS ", 'normalizer': " SEQUENCE(FOUR(FOUR(FOUR("{'type': 'NFC'}")))) "}",
     "over the limit of 16 steps"},
    {"tokenizer.json",
     "{" STEPS
     ", 'added_tokens': [{'id': 1, 'content': 'a'}], 'normalizer': " SEQUENCE(FOUR(FOUR(GROW))) "}",
     "over 256 times as long"},
    {"tokenizer.json",
     "{" STEPS ", 'post_processor': {'type': 'Sequence', 'processors': [" FOUR(FRAME) "]}}",
     "two post-processors"},
    {"tokenizer.json", "{" STEPS ", 'normalizer': {'type': 'Nmt'}}",
     "normalizer 'Nmt' is not supported"},
    {"tokenizer.json", "{" STEPS ", 'normalizer': {'type': 'BertNormalizer'}}", "true or false"},
    {"tokenizer.json", "{" STEPS ", 'post_processor': {'type': 'Sequence'}}", "'Sequence' is not"},
    {"tokenizer.json", "{" STEPS ", 'post_processor': {'type': 'TemplateProcessing'}}", "once"},
    {"tokenizer.json",
     "{" STEPS ", 'post_processor': {'type': 'BertProcessing', 'cls': ['?', 0], 'sep': ['!', 1]}}",
     "not in the vocabulary"},
    {"tokenizer.json", "{" STEPS ", 'added_tokens': [{'id': 1}]}", "needs 'content'"},
    {"tokenizer.json", PAIR(PART("B", "0") ", " PART("A", "0")), "once, in order"},
    {"tokenizer.json", "{" BPE("'merges': ['a b']") BYTES "}", "needs 'b'"},
    {"tokenizer.json", "{" BPE("'merges': [['a']]") BYTES "}", "two tokens"},
    {"tokenizer.json", "{" BPE("'dropout': 0.1") BYTES "}", "'dropout' is not supported"},
    {"tokenizer.json", "{" BPE("'unk_token': '?'") BYTES "}", "lacks the model's 'unk_token'"},
    {"tokenizer.json", "{'model': {'unk_id': 1, 'vocab': [['?', 0]]}}", "'unk_id' among them"},
    {"tokenizer.json", "{'model': {'unk_id': 0, 'vocab': [['?']]}}", "a piece and a score"},
    {"tokenizer.json", "{" UNIGRAM MARKS(", 'prepend_scheme': 'last'") "}", "this Metaspace"},
    {"tokenizer.json", "{" UNIGRAM MARKS("") ", 'normalizer': {'type': 'Replace'}}",
     "this Replace"},
    {"tokenizer.json", TABLE("!"), "not Base64"},
    {"tokenizer.json", TABLE("CAAAAAAAAAA="), "cut short"},
    {"tokenizer.json", TABLE("BAAAAAAAAAA="), "table is damaged"},
    {"tokenizer_config.json", "{'tokenizer_class': 'RobertaTokenizer'}", "or vocab.json"},
    {"tokenizer_config.json", "{'tokenizer_class': 'BertJapaneseTokenizer'}",
     "tokenizer_config.json: the tokenizer class 'BertJapaneseTokenizer' is not supported"},
    {"tokenizer_config.json", "{'tokenizer_class': 'TokenizersBackend'}", "no tokenizer.json;"},
    {"tokenizer_config.json", "{'tokenizer_class': 7}", "'tokenizer_class' must be"},
    {"tokenizer_config.json", "{'auto_map': {'AutoTokenizer': ['a', null]}}", "Python code"},
    {"tokenizer_config.json", "{'do_lower_case': 'false'}", "'do_lower_case' must be true or"},
    {"tokenizer_config.json", "{'model_max_length': 'long'}", "must be a number"},
    {"tokenizer_config.json", "{'truncation_side': 'top'}", "must be 'right' or 'left'"},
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

static void check_changed(const char *name, const char *file, const char *text,
                          const char *message) {
    json_t *cases = sample_cases();
    json_t *files = sample_files(cases, name);
    require((text ? json_object_set_new(files, file, json_string(text))
                  : json_object_del(files, file)) == 0);
    check_refused(sample_folder(files), message);
    json_decref(cases);
}

static void faults_of_the_older_files_are_named(void **state) {
    (void)state;
    const char *bpe = "older BPE files";
    check_changed(bpe, "merges.txt", NULL, "merges.txt: vocab.json needs this file");
    check_changed(bpe, "merges.txt", "#version\na a\n\na a a\n", "merges.txt:4: a merge must be");
    check_changed(bpe, "merges.txt", "b a\n", "merges.txt:1: a merge needs 'ba'");
    check_changed(bpe, "vocab.json", "{\"a\": 0.5}", "vocab.json: the id of 'a'");
    /* The algorithm BPE, and an empty normalizer. */
    check_changed("empty table", "sentencepiece.bpe.model", "EgIYAhoA",
                  "only SentencePiece's Unigram");
    const char *t5 = "T5's model alone";
    check_changed(t5, "spiece.model", NULL, "no tokenizer.json or spiece.model");
    check_changed(t5, "spiece.model", "EgIY", "spiece.model: not a whole SentencePiece model");
    check_changed(t5, "tokenizer_config.json", "{\"extra_ids\": -1}", "json: 'extra_ids' must be");
    check_changed(t5, "tokenizer_config.json", "{\"eos_token\": null}", "'eos_token' is empty");
    check_changed(t5, "tokenizer.json", "{\"model\": {\"unk_id\": 2, \"byte_fallback\": true}}",
                  "tokenizer.json: the model's 'byte_fallback'");
}

static void token_types_must_change_at_the_second_text(void **state) {
    (void)state;
    Error error;
    Path path;
    const char *folder = folder_with("tokenizer.json", PAIR(PART("A", "1") ", " PART("B", "0")));
    tokenizer_free(sample_load(folder));
    const char settings[] = "{\"model_input_names\": [\"input_ids\", \"token_type_ids\"]}";
    assert_ok(path_format(&path, &error, "%s/tokenizer_config.json", folder) &&
                  file_write(path.text, settings, strlen(settings), &error),
              error);
    check_refused(folder, "token types are not supported");
}

static void missing_files_are_named(void **state) {
    (void)state;
    check_refused(scratch_path("absent"), "no such folder");
    check_refused(sample_folder(NULL), "no tokenizer.json or vocab.txt, vocab.json");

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
            damage(parsed, random_bits(random_named(seed, name), 0));
            char *content = json_dumps(parsed, 0);
            require(content && json_string_set(text, content) == 0);
            free(content);
        }
        json_decref(parsed);
    }
    const char *folder = sample_folder(files);
    json_decref(files);
    return folder;
}

static bool check_loads_or_is_refused(const char *folder) {
    Error error;
    Tokenizer *tokenizer = tokenizer_load(folder, &error);
    if (!tokenizer) {
        assert_int_equal(error.kind, ERROR_INPUT);
        assert_contains(error.message, folder);
        return false;
    }
    const char text[] = "The unaffable <x> [MASK] Néw York 中文 Ａ①™!\t\r e\u0301";
    Bytes ids = {0};
    assert_ok(tokenizer_encode(tokenizer, text, strlen(text), &ids, &error), error);
    for (size_t i = 0; i < BYTES_COUNT(&ids, int32_t); i++) {
        assert_in_range(BYTES_ITEMS(&ids, int32_t)[i], 0, tokenizer_size(tokenizer) - 1);
    }
    bytes_free(&ids);
    tokenizer_free(tokenizer);
    return true;
}

static void damaged_files_load_or_give_an_input_error(void **state) {
    (void)state;
    json_t *cases = sample_cases();
    for (uint64_t seed = 0; seed < 1500; seed++) {
        json_t *sound = json_array_get(cases, seed % json_array_size(cases));
        check_loads_or_is_refused(damaged_folder(json_object_get(sound, "files"), seed));
    }
    json_decref(cases);
}

/* Changes a bit of each byte in use, in the pieces and in the table, and cuts the file there. */
static void a_damaged_model_loads_or_gives_an_input_error(void **state) {
    (void)state;
    json_t *cases = sample_cases();
    const char *folder = sample_folder(sample_files(cases, "SentencePiece model"));
    Error error;
    Path path;
    Bytes model = {0};
    assert_ok(path_format(&path, &error, "%s/sentencepiece.bpe.model", folder) &&
                  file_read(path.text, SIZE_MAX / 2, &model, &error),
              error);
    for (size_t at = 0; at < model.size; at++) {
        char sound = model.data[at];
        if (!sound) {
            continue;
        }
        model.data[at] = (char)(sound ^ 1 << random_bits(0, at) % 8);
        FILE *stream = fopen(path.text, "wb");
        require(stream && fwrite(model.data, 1, model.size, stream) == model.size &&
                fclose(stream) == 0);
        check_loads_or_is_refused(folder);
        model.data[at] = sound;
        require(truncate(path.text, (off_t)at) == 0);
        assert_false(check_loads_or_is_refused(folder));
    }
    bytes_free(&model);
    json_decref(cases);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_is_named),
        cmocka_unit_test(faults_of_the_older_files_are_named),
        cmocka_unit_test(token_types_must_change_at_the_second_text),
        cmocka_unit_test(a_damaged_model_loads_or_gives_an_input_error),
        cmocka_unit_test(missing_files_are_named),
        cmocka_unit_test(damaged_files_load_or_give_an_input_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
