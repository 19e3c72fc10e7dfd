/* The classes of GPT-2, Qwen2, Llama and Gemma. Of tokenizer.json each takes the vocabulary, the
 * merges, the added tokens and the post-processor; the other steps are its own. */
#include "text/classes/assemble.h"
#include "text/classes/classes.h"
#include "text/files/added_list.h"
#include "text/files/bpe_files.h"

static json_t *take_stored_model(const TokenizerFolder *folder, Error *error) {
    json_t *stored = json_object_get(folder->json[FILE_TOKENIZER_JSON], "model");
    json_t *model =
        json_pack("{s:s, s:O?, s:O?}", "type", "BPE", "vocab", json_object_get(stored, "vocab"),
                  "merges", json_object_get(stored, "merges"));
    if (!model) {
        (void)FAIL_MEMORY(error);
    }
    return model;
}

/* Transformers follows these only where there is no tokenizer.json. */
static bool check_adds_nothing(const TokenizerSettings *settings, Error *error) {
    static const char *const keys[] = {"add_bos_token", "add_eos_token"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (json_is_true(json_object_get(settings->values, keys[i]))) {
            error_set(error, ERROR_INPUT,
                      "'%s' is not supported without a tokenizer.json; load the tokenizer in "
                      "Transformers and save it again",
                      keys[i]);
            return settings_blame(settings, keys[i], error);
        }
    }
    return true;
}

/* Takes over `parts`, in which "model" has only the settings beside the vocabulary and merges. */
static json_t *describe_with(const TokenizerSettings *settings, DescriptionParts parts,
                             Error *error) {
    const TokenizerFolder *folder = settings->folder;
    json_t *stored = folder->json[FILE_TOKENIZER_JSON];
    json_t *model = stored                                ? take_stored_model(folder, error)
                    : check_adds_nothing(settings, error) ? bpe_files_read(folder, error)
                                                          : NULL;
    json_t *processor = json_object_get(stored, "post_processor");
    parts.post_processor = processor ? json_incref(processor) : json_null();
    parts.added = model ? class_add_to_vocabulary(settings, FILE_TOKENIZER_JSON,
                                                  json_object_get(model, "vocab"), error)
                        : NULL;
    bool ok = parts.added && (json_object_update(parts.model, model) == 0 || FAIL_MEMORY(error));
    json_decref(model);
    if (!ok) {
        class_free_parts(parts);
        return NULL;
    }
    return class_assemble(parts, error);
}

#define END_OF_TEXT "<|endoftext|>"

json_t *gpt2_describe(TokenizerSettings *settings, Error *error) {
    static const DefaultToken TOKENS[] = {{"unk_token", END_OF_TEXT, false},
                                          {"bos_token", END_OF_TEXT, false},
                                          {"eos_token", END_OF_TEXT, false}};
    bool prefix = false;
    if (!class_name_tokens(settings, TOKENS, COUNT_OF(TOKENS), error) ||
        !settings_flag(settings, "add_prefix_space", &prefix, error)) {
        return NULL;
    }
    DescriptionParts parts = {
        .normalizer = json_null(),
        .pre_tokenizer = class_describe_byte_level(prefix),
        .decoder = class_describe_byte_level(true),
        .model = json_object(),
    };
    return describe_with(settings, parts, error);
}

json_t *qwen2_describe(TokenizerSettings *settings, Error *error) {
    static const DefaultToken TOKENS[] = {{"unk_token", END_OF_TEXT, false},
                                          {"eos_token", END_OF_TEXT, false},
                                          {"pad_token", END_OF_TEXT, false}};
    static const char WORDS[] = "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}|"
                                " ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+";
    bool prefix = false;
    if (!class_name_tokens(settings, TOKENS, COUNT_OF(TOKENS), error) ||
        !settings_flag(settings, "add_prefix_space", &prefix, error)) {
        return NULL;
    }
    json_t *split = json_pack("{s:s, s:{s:s}, s:s, s:b}", "type", "Split", "pattern", "Regex",
                              WORDS, "behavior", "Isolated", "invert", false);
    json_t *bytes = json_pack("{s:s, s:b, s:b, s:b}", "type", "ByteLevel", "add_prefix_space",
                              prefix, "trim_offsets", true, "use_regex", false);
    DescriptionParts parts = {
        .normalizer = json_pack("{s:s}", "type", "NFC"),
        .pre_tokenizer =
            json_pack("{s:s, s:[o, o]}", "type", "Sequence", "pretokenizers", split, bytes),
        .decoder = class_describe_byte_level(true),
        .model = json_object(),
    };
    return describe_with(settings, parts, error);
}

static json_t *describe_byte_fallback_decoder(bool strips_space) {
    json_t *strip = strips_space ? json_pack("{s:s, s:s, s:i, s:i}", "type", "Strip", "content",
                                             " ", "start", 1, "stop", 0)
                                 : NULL;
    return json_pack(strips_space ? "{s:s, s:[o, {s:s}, {s:s}, o]}" : "{s:s, s:[o, {s:s}, {s:s}]}",
                     "type", "Sequence", "decoders",
                     class_describe_replace("String", SPACE_MARK, " "), "type", "ByteFallback",
                     "type", "Fuse", strip);
}

json_t *llama_describe(TokenizerSettings *settings, Error *error) {
    static const DefaultToken TOKENS[] = {
        {"unk_token", "<unk>", false}, {"bos_token", "<s>", false}, {"eos_token", "</s>", false}};
    bool prefix = true, legacy = false;
    if (!class_name_tokens(settings, TOKENS, COUNT_OF(TOKENS), error) ||
        !settings_flag(settings, "add_prefix_space", &prefix, error) ||
        !settings_flag(settings, "legacy", &legacy, error)) {
        return NULL;
    }
    DescriptionParts parts = {
        .normalizer = json_null(),
        .pre_tokenizer = json_pack("{s:s, s:s, s:s, s:b}", "type", "Metaspace", "replacement",
                                   SPACE_MARK, "prepend_scheme",
                                   !prefix  ? "never"
                                   : legacy ? "always"
                                            : "first",
                                   "split", false),
        .decoder = describe_byte_fallback_decoder(prefix),
        .model = json_pack("{s:b, s:b}", "fuse_unk", true, "byte_fallback", true),
    };
    return describe_with(settings, parts, error);
}

/* Transformers also splits at spaces, but normalizing has left none. */
json_t *gemma_describe(TokenizerSettings *settings, Error *error) {
    static const DefaultToken TOKENS[] = {
        {"unk_token", "<unk>", true},    {"bos_token", "<bos>", false},
        {"eos_token", "<eos>", false},   {"pad_token", "<pad>", false},
        {"mask_token", "<mask>", false},
    };
    if (!class_name_tokens(settings, TOKENS, COUNT_OF(TOKENS), error)) {
        return NULL;
    }
    DescriptionParts parts = {
        .normalizer = class_describe_replace("String", " ", SPACE_MARK),
        .pre_tokenizer = json_null(),
        .decoder = describe_byte_fallback_decoder(false),
        .model = json_pack("{s:O, s:b, s:b}", "unk_token", settings_named(settings, "unk_token"),
                           "fuse_unk", true, "byte_fallback", true),
    };
    return describe_with(settings, parts, error);
}
