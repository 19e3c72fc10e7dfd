#include "base/files.h"
#include "text/samples.h"

typedef struct {
    const char *source, *target;
    Bytes asked;
} Hub;

static bool copy_if_there(void *context, const char *file, Error *error) {
    Hub *hub = context;
    bytes_printf(&hub->asked, " %s", file);
    Path from, to;
    Bytes content = {0};
    bool ok =
        path_format(&from, error, "%s/%s", hub->source, file) &&
        path_format(&to, error, "%s/%s", hub->target, file) &&
        (!path_is_file(from.text) || (file_read(from.text, 1 << 24, &content, error) &&
                                      file_write(to.text, content.data, content.size, error)));
    bytes_free(&content);
    return ok;
}

/* Takes over the object. */
static const char *folder_of(json_t *files) {
    const char *folder = sample_folder(files);
    json_decref(files);
    return folder;
}

static void what_is_fetched_gives_the_ids_of_the_references(void **state) {
    (void)state;
    json_t *cases = sample_cases();
    size_t index;
    json_t *reference;
    json_array_foreach (cases, index, reference) {
        Hub hub = {
            sample_folder(json_object_get(reference, "files")), folder_of(json_object()), {0}};
        Error error;
        assert_ok(tokenizer_fetch(hub.target, copy_if_there, &hub, &error), error);
        Tokenizer *tokenizer = sample_load(hub.target);
        sample_check_texts(tokenizer, reference, false);
        tokenizer_free(tokenizer);
        bytes_free(&hub.asked);
    }
    json_decref(cases);
}

#define ALWAYS                                                                                     \
    " tokenizer_config.json config.json tokenizer.json special_tokens_map.json added_tokens.json"
#define CHAT " chat_template.jinja"
#define ALL " vocab.txt vocab.json merges.txt sentencepiece.bpe.model spiece.model" CHAT

static void only_the_class_s_own_vocabulary_is_asked_for(void **state) {
    (void)state;
    static const struct {
        const char *settings, *config, *at_hand, *asked;
    } CASES[] = {
        {"{}", "{\"model_type\": \"distilbert\"}", NULL, ALWAYS " vocab.txt"},
        {"{}", "{\"model_type\": \"roberta\"}", NULL, ALWAYS " vocab.json merges.txt" CHAT},
        {"{}", "{\"model_type\": \"t5\"}", NULL, ALWAYS " spiece.model"},
        {"{\"tokenizer_class\": \"XLMRobertaTokenizerFast\"}", "{\"model_type\": \"bert\"}", NULL,
         ALWAYS " sentencepiece.bpe.model"},
        {"{\"tokenizer_class\": \"TokenizersBackend\"}", "{\"model_type\": \"bert\"}", NULL,
         ALWAYS ALL},
        {"{}", "{}", NULL, ALWAYS ALL},
        /* It will be read and saved, so it must be checked. */
        {"{}", "{\"model_type\": \"t5\"}", "vocab.txt", ALWAYS " vocab.txt spiece.model"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Hub hub = {folder_of(json_pack("{s:s, s:s}", "tokenizer_config.json", CASES[i].settings,
                                       "config.json", CASES[i].config)),
                   folder_of(CASES[i].at_hand ? json_pack("{s:s}", CASES[i].at_hand, "a\n")
                                              : json_object()),
                   {0}};
        Error error;
        assert_ok(tokenizer_fetch(hub.target, copy_if_there, &hub, &error), error);
        assert_string_equal(bytes_text(&hub.asked), CASES[i].asked);
        bytes_free(&hub.asked);
    }
}

static void marian_needs_its_three_files_and_no_others(void **state) {
    (void)state;
    Hub hub = {fixture_path("marian"), folder_of(json_object()), {0}};
    Error error;
    assert_ok(tokenizer_fetch(hub.target, copy_if_there, &hub, &error), error);
    assert_string_equal(bytes_text(&hub.asked),
                        " tokenizer_config.json config.json tokenizer.json special_tokens_map.json "
                        "added_tokens.json vocab.json source.spm target.spm");
    tokenizer_free(sample_load(hub.target));
    bytes_free(&hub.asked);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marian_needs_its_three_files_and_no_others),
        cmocka_unit_test(what_is_fetched_gives_the_ids_of_the_references),
        cmocka_unit_test(only_the_class_s_own_vocabulary_is_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
