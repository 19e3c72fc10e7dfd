/* MarianTokenizer. SentencePiece splits a source with source.spm and a target with target.spm, and
 * vocab.json gives the ids. Transformers runs it in Python, without Moses' punctuation rules. */
#include "text/classes/assemble.h"
#include "text/classes/classes.h"
#include "text/classes/t5.h"
#include "text/files/sentencepiece.h"

static const DefaultToken TOKENS[] = {
    {"eos_token", "</s>", true},
    {"unk_token", "<unk>", true},
    {"pad_token", "<pad>", false},
};

static bool check_settings(TokenizerSettings *settings, Error *error) {
    static const char SEPARATE[] = "separate_vocabs", OPTIONS[] = "sp_model_kwargs";
    /* Paths on the machine that saved them. */
    static const char *const DROPPED[] = {"source_spm", "target_spm", "vocab"};
    for (size_t i = 0; i < COUNT_OF(DROPPED); i++) {
        json_object_del(settings->values, DROPPED[i]);
    }
    bool separates = false;
    if (!settings_flag(settings, SEPARATE, &separates, error)) {
        return false;
    }
    if (separates) {
        error_set(error, ERROR_INPUT,
                  "'%s' is not supported; use a model with one vocabulary for both languages",
                  SEPARATE);
        return settings_blame(settings, SEPARATE, error);
    }
    if (json_object_size(json_object_get(settings->values, OPTIONS)) > 0) {
        error_set(error, ERROR_INPUT, "'%s' is not supported; remove it", OPTIONS);
        return settings_blame(settings, OPTIONS, error);
    }
    return class_name_tokens(settings, TOKENS, COUNT_OF(TOKENS), error);
}

static bool check_present(const TokenizerFolder *folder, TokenizerFile file, Error *error) {
    return folder->content[file].data ||
           FAIL_INPUT(error, "%s/%s: MarianTokenizer needs this file" ADVICE_DAMAGED, folder->path,
                      TOKENIZER_FILES[file]);
}

static bool read_model(const TokenizerFolder *folder, TokenizerFile file, SentencePiece *model,
                       Error *error) {
    Text content = {folder->content[file].data, folder->content[file].size};
    return (sentencepiece_read(model, content, false, error) &&
            (model->is_plain ||
             FAIL_INPUT(error, "user-defined pieces and other ways to treat spaces than "
                               "SentencePiece's default are not supported; use another model"))) ||
           tokenizer_folder_blame(folder, file, error);
}

/* All are looked for in the text as it is written. */
static json_t *list_added(const TokenizerSettings *settings, Error *error) {
    json_t *ids = settings->folder->json[FILE_BPE_VOCABULARY];
    if (tokenizer_json_find_id(ids, settings_named(settings, "unk_token")) < 0) {
        (void)FAIL_DAMAGED(error, "the vocabulary lacks the unknown token");
        tokenizer_folder_blame(settings->folder, FILE_BPE_VOCABULARY, error);
        return NULL;
    }
    json_t *added = class_add_to_vocabulary(settings, FILE_BPE_VOCABULARY, ids, error);
    for (size_t i = 0; i < json_array_size(added); i++) {
        json_object_set_new(json_array_get(added, i), "normalized", json_false());
    }
    return added;
}

static json_t *describe_normalizer(json_t *table) {
    json_object_set_new(table, "longest_match", json_true());
    return json_pack("{s:s, s:[O*, o, o]}", "type", "Sequence", "normalizers",
                     json_is_null(table) ? NULL : table,
                     class_describe_replace("Regex", " {2,}", " "),
                     class_describe_replace("Regex", "\\A | \\z", ""));
}

/* SentencePiece writes nothing for its start piece, which some vocabularies have. */
static json_t *describe_decoder(void) {
    return json_pack("{s:s, s:[o, o, {s:s}, o]}", "type", "Sequence", "decoders",
                     class_describe_replace("Regex", "\\A<s>\\z", ""),
                     class_describe_replace("String", SPACE_MARK, " "), "type", "Fuse",
                     class_describe_replace("Regex", "\\A\\s+|\\s+\\z", ""));
}

static json_t *describe_with(TokenizerSettings *settings, TokenizerFile file, Error *error) {
    const TokenizerFolder *folder = settings->folder;
    SentencePiece model = {0};
    json_t *added = check_settings(settings, error) && check_present(folder, file, error) &&
                            check_present(folder, FILE_BPE_VOCABULARY, error) &&
                            read_model(folder, file, &model, error)
                        ? list_added(settings, error)
                        : NULL;
    json_t *description = NULL;
    if (added) {
        DescriptionParts parts = {
            .added = added,
            .normalizer = describe_normalizer(model.normalizer),
            .pre_tokenizer = json_pack("{s:s, s:s, s:s, s:b}", "type", "Metaspace", "replacement",
                                       SPACE_MARK, "prepend_scheme", "always", "split", false),
            .post_processor = t5_describe_frame(settings, added),
            .decoder = describe_decoder(),
            .model = json_pack("{s:s, s:O, s:O, s:O}", "type", "SentencePiece", "unk_token",
                               settings_named(settings, "unk_token"), "vocab",
                               folder->json[FILE_BPE_VOCABULARY], "pieces", model.ordinary),
        };
        description = class_assemble(parts, error);
    }
    sentencepiece_free(&model);
    return description;
}

json_t *marian_describe(TokenizerSettings *settings, Error *error) {
    return describe_with(settings, FILE_SOURCE_SENTENCEPIECE, error);
}

json_t *marian_describe_targets(TokenizerSettings *settings, Error *error) {
    return describe_with(settings, FILE_TARGET_SENTENCEPIECE, error);
}
