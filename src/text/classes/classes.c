#include "text/classes/classes.h"

#include <string.h>

#include "base/strings.h"
#include "text/classes/assemble.h"
#include "text/pipeline/model.h"

static json_t *describe_plain(TokenizerSettings *settings, Error *error) {
    json_t *padding = json_object_get(settings->folder->json[FILE_TOKENIZER_JSON], "padding");
    Text pad = tokenizer_json_text(json_object_get(padding, "pad_token"));
    return pad.size == 0 || settings_default_token(settings, "pad_token", pad.data, error)
               ? class_describe_stored(settings, false, error)
               : NULL;
}

/* When the files name no class and no model type, the first whose vocabulary is there applies. */
static const TokenizerClass CLASSES[] = {
    {"PreTrainedTokenizerFast", describe_plain, .vocabulary = FILE_TOKENIZER_JSON,
     .forced_type = "modernbert"},
    {"BertTokenizer", bert_describe, .vocabulary = FILE_VOCABULARY,
     .model_types = {"bert", "electra"}, .gives_types = true},
    {"DistilBertTokenizer", bert_describe, .vocabulary = FILE_VOCABULARY,
     .model_types = {"distilbert"}},
    {"ElectraTokenizer", bert_describe, .vocabulary = FILE_VOCABULARY, .gives_types = true},
    {"MPNetTokenizer", mpnet_describe, .vocabulary = FILE_VOCABULARY, .model_types = {"mpnet"}},
    {"MarianTokenizer", marian_describe, .vocabulary = FILE_SOURCE_SENTENCEPIECE,
     .model_types = {"marian"}, .has_language_codes = true,
     .describe_targets = marian_describe_targets},
    {"RobertaTokenizer", roberta_describe, .vocabulary = FILE_BPE_VOCABULARY,
     .model_types = {"roberta"}},
    {"XLMRobertaTokenizer", xlm_roberta_describe, .vocabulary = FILE_SENTENCEPIECE,
     .model_types = {"xlm-roberta"}},
    {"CamembertTokenizer", camembert_describe, .vocabulary = FILE_SENTENCEPIECE,
     .model_types = {"camembert"}, .exact_scores = true},
    {"T5Tokenizer", t5_describe, .vocabulary = FILE_T5_SENTENCEPIECE, .model_types = {"t5", "mt5"},
     .exact_scores = true},
    {"ByT5Tokenizer", byt5_describe, .vocabulary = FILE_SETTINGS, .ends_once = true},
    {"DebertaV2Tokenizer", deberta_describe, .vocabulary = FILE_DEBERTA_SENTENCEPIECE,
     .model_types = {"deberta-v2"}, .gives_types = true, .exact_scores = true},
    {"GPT2Tokenizer", gpt2_describe, .vocabulary = FILE_BPE_VOCABULARY, .model_types = {"gpt2"}},
    {"Qwen2Tokenizer", qwen2_describe, .vocabulary = FILE_BPE_VOCABULARY, .model_types = {"qwen3"},
     .forced_type = "qwen2"},
    {"LlamaTokenizer", llama_describe, .vocabulary = FILE_TOKENIZER_JSON},
    {"GemmaTokenizer", gemma_describe, .vocabulary = FILE_TOKENIZER_JSON,
     .model_types = {"gemma", "gemma2", "gemma3", "gemma3_text"}},
};
static const TokenizerClass *const PLAIN = CLASSES;

static bool is_default_for(const char *model_type, const TokenizerClass *class) {
    const char *const *type = class->model_types;
    while (*type && !string_equal(*type, model_type)) {
        type++;
    }
    return *type;
}

static bool names_class(const char *name, const TokenizerClass *class) {
    /* The plain class's newer name. Every version of Transformers knows the older one. */
    if (string_equal(name, "TokenizersBackend")) {
        return class == PLAIN;
    }
    if (!string_starts_with(name, class->name)) {
        return false;
    }
    const char *suffix = name + strlen(class->name);
    return !*suffix || string_equal(suffix, "Fast");
}

static const char *string_at(const json_t *object, const char *key) {
    return tokenizer_json_text(json_object_get(object, key)).data;
}

static const TokenizerClass *refuse_absent(const TokenizerFolder *folder, const char *other,
                                           Error *error) {
    error_set(error, ERROR_INPUT,
              "%s: there is no tokenizer.json%s%s; copy the tokenizer's files there, or use a "
              "model that has them",
              folder->path, other ? " or " : "", other ? other : "");
    return NULL;
}

static TokenizerFile naming_file(const TokenizerFolder *folder) {
    return *string_at(folder->json[FILE_SETTINGS], "tokenizer_class") ? FILE_SETTINGS
                                                                      : FILE_MODEL_CONFIG;
}

/* By the name or the model type in the files, and without either by the vocabulary. */
static const TokenizerClass *choose(const TokenizerFolder *folder) {
    const char *name = string_at(folder->json[naming_file(folder)], "tokenizer_class");
    const char *model_type = string_at(folder->json[FILE_MODEL_CONFIG], "model_type");
    for (size_t i = 0; i < COUNT_OF(CLASSES); i++) {
        if (CLASSES[i].forced_type && string_equal(model_type, CLASSES[i].forced_type)) {
            return &CLASSES[i];
        }
    }
    for (const TokenizerClass *class = CLASSES; class < CLASSES + COUNT_OF(CLASSES); class ++) {
        if (*name ? names_class(name, class)
            : *model_type
                ? is_default_for(model_type, class)
                : class->vocabulary != FILE_SETTINGS && folder->content[class->vocabulary].data) {
            return class;
        }
    }
    return NULL;
}

bool class_rules_out(const TokenizerFolder *folder, TokenizerFile file) {
    const TokenizerClass *class = choose(folder);
    TokenizerFile vocabulary = file == FILE_MERGES ? FILE_BPE_VOCABULARY : file;
    if (file == FILE_CHAT_TEMPLATE) { /* no decoder has the other vocabularies */
        return class && class->vocabulary != FILE_TOKENIZER_JSON &&
               class->vocabulary != FILE_BPE_VOCABULARY;
    }
    vocabulary = file == FILE_TARGET_SENTENCEPIECE ? FILE_SOURCE_SENTENCEPIECE : vocabulary;
    if (vocabulary == FILE_DEBERTA_SENTENCEPIECE || vocabulary == FILE_SOURCE_SENTENCEPIECE) {
        return !class || class->vocabulary != vocabulary; /* their models always name their type */
    }
    if (file == FILE_BPE_VOCABULARY && class && class->vocabulary == FILE_SOURCE_SENTENCEPIECE) {
        return false; /* it has the pieces' ids */
    }
    return class && class->vocabulary != FILE_TOKENIZER_JSON && vocabulary != class->vocabulary &&
           FILE_VOCABULARY <= file && file <= FILE_T5_SENTENCEPIECE;
}

static bool is_byte_level(json_t *stored) {
    return tokenizer_json_find_step(json_object_get(stored, "pre_tokenizer"), "pretokenizers",
                                    "ByteLevel");
}

const TokenizerClass *class_find(const TokenizerFolder *folder, Error *error) {
    json_t *stored = folder->json[FILE_TOKENIZER_JSON];
    if (stored && !subword_model_check_type(json_object_get(stored, "model"), error)) {
        tokenizer_folder_blame(folder, FILE_TOKENIZER_JSON, error);
        return NULL;
    }
    const TokenizerClass *class = choose(folder);
    /* Some models name Llama's class beside a byte-level tokenizer, which it would spoil. */
    if (stored && (!class || (class->describe == llama_describe && is_byte_level(stored)))) {
        return PLAIN;
    }
    if (class) {
        const char *other =
            class->vocabulary == FILE_TOKENIZER_JSON ? NULL : TOKENIZER_FILES[class->vocabulary];
        return stored || class->vocabulary == FILE_SETTINGS || class->describe_targets ||
                       folder->content[class->vocabulary].data
                   ? class
                   : refuse_absent(folder, other, error);
    }
    TokenizerFile decides = naming_file(folder);
    const char *name = string_at(folder->json[decides], "tokenizer_class");
    const char *model_type = string_at(folder->json[FILE_MODEL_CONFIG], "model_type");
    if (!*name && !*model_type) {
        return refuse_absent(
            folder, "vocab.txt, vocab.json, sentencepiece.bpe.model or spiece.model", error);
    }
    error_set(error, ERROR_INPUT,
              "the tokenizer %s '%.80s' is not supported without a tokenizer.json; "
              "docs/tokenizers.md lists those that are",
              *name ? "class" : "of the model type", *name ? name : model_type);
    tokenizer_folder_blame(folder, decides, error);
    return NULL;
}
