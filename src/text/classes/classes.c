#include "text/classes/classes.h"

#include <string.h>

#include "base/strings.h"
#include "text/files/added_list.h"
#include "text/pipeline/scheme.h"
#include "text/tokenizer.h"
#include "text/tokenizer_json.h"

json_t *class_describe_stored(const TokenizerSettings *settings, bool alone, Error *error) {
    json_t *stored = settings->folder->json[FILE_TOKENIZER_JSON];
    int32_t size;
    json_t *ids = tokenizer_json_ids(tokenizer_json_vocabulary(stored), &size, error);
    if (!ids) {
        tokenizer_folder_blame(settings->folder, FILE_TOKENIZER_JSON, error);
        return NULL;
    }
    json_t *added = added_list_create(settings, ids, size,
                                      alone ? ADDED_STORED_ALONE : ADDED_STORED_FIRST, error);
    json_decref(ids);
    json_t *description = added ? json_copy(stored) : NULL;
    if (added && json_object_set_new(description, "added_tokens", added) != 0) {
        (void)FAIL_MEMORY(error);
        json_decref(description);
        return NULL;
    }
    return description;
}

static json_t *describe_plain(TokenizerSettings *settings, Error *error) {
    json_t *padding = json_object_get(settings->folder->json[FILE_TOKENIZER_JSON], "padding");
    Text pad = tokenizer_json_text(json_object_get(padding, "pad_token"));
    return pad.size == 0 || settings_default_token(settings, "pad_token", pad.data, error)
               ? class_describe_stored(settings, false, error)
               : NULL;
}

/* When the files name no class and no model type, the first whose vocabulary is there applies. */
static const TokenizerClass CLASSES[] = {
    {"PreTrainedTokenizerFast", "", FILE_TOKENIZER_JSON, false, false, describe_plain},
    {"BertTokenizer", "bert", FILE_VOCABULARY, true, false, bert_describe},
    {"DistilBertTokenizer", "distilbert", FILE_VOCABULARY, false, false, bert_describe},
    {"RobertaTokenizer", "roberta", FILE_BPE_VOCABULARY, false, false, roberta_describe},
    {"XLMRobertaTokenizer", "xlm-roberta", FILE_SENTENCEPIECE, false, false, xlm_roberta_describe},
    {"T5Tokenizer", "t5", FILE_T5_SENTENCEPIECE, false, true, t5_describe},
};

static bool names_class(const char *name, const TokenizerClass *class) {
    /* The plain class's newer name. Every version of Transformers knows the older one. */
    if (string_equal(name, "TokenizersBackend")) {
        return class == CLASSES;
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
    for (const TokenizerClass *class = CLASSES; class < CLASSES + COUNT_OF(CLASSES); class ++) {
        if (*name         ? names_class(name, class)
            : *model_type ? string_equal(model_type, class->model_type)
                          : folder->content[class->vocabulary].data != NULL) {
            return class;
        }
    }
    return NULL;
}

bool class_rules_out(const TokenizerFolder *folder, TokenizerFile file) {
    const TokenizerClass *class = choose(folder);
    TokenizerFile vocabulary = file == FILE_MERGES ? FILE_BPE_VOCABULARY : file;
    return class && class->vocabulary != FILE_TOKENIZER_JSON && vocabulary != class->vocabulary &&
           FILE_VOCABULARY <= file && file <= FILE_T5_SENTENCEPIECE;
}

const TokenizerClass *class_find(const TokenizerFolder *folder, Error *error) {
    json_t *stored = folder->json[FILE_TOKENIZER_JSON];
    if (stored && !scheme_find(stored, error)) {
        tokenizer_folder_blame(folder, FILE_TOKENIZER_JSON, error);
        return NULL;
    }
    const TokenizerClass *class = choose(folder);
    if (class) {
        const char *other =
            class->vocabulary == FILE_TOKENIZER_JSON ? NULL : TOKENIZER_FILES[class->vocabulary];
        return stored || folder->content[class->vocabulary].data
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
              "the tokenizer %s '%.80s' is not supported; docs/tokenizers.md lists those that are",
              *name ? "class" : "of the model type", *name ? name : model_type);
    tokenizer_folder_blame(folder, decides, error);
    return NULL;
}

bool class_name_tokens(TokenizerSettings *settings, const DefaultToken *defaults, size_t count,
                       Error *error) {
    for (size_t i = 0; i < count; i++) {
        if (!settings_default_token(settings, defaults[i].name, defaults[i].content, error)) {
            return false;
        }
        Text content = tokenizer_json_text(settings_named(settings, defaults[i].name));
        if (defaults[i].needed && (content.size == 0 || strchr(content.data, ' '))) {
            error_set(error, ERROR_INPUT, "'%s' is empty or has a space; use a token such as %s",
                      defaults[i].name, defaults[i].content);
            return settings_blame(settings, defaults[i].name, error);
        }
    }
    return true;
}

json_t *class_describe_frame(const TokenizerSettings *settings, const char *type,
                             const char *first_name, const char *last_name, json_t *added) {
    json_t *first = settings_named(settings, first_name);
    json_t *last = settings_named(settings, last_name);
    return json_pack("{s:s, s:[O, i], s:[O, i]}", "type", type, "sep", last,
                     added_list_id(added, last), "cls", first, added_list_id(added, first));
}

json_t *class_assemble(DescriptionParts parts, Error *error) {
    json_t *description =
        json_pack("{s:s, s:n, s:n, s:o, s:o, s:o, s:o, s:o, s:o}", "version", "1.0", "truncation",
                  "padding", "added_tokens", parts.added, "normalizer", parts.normalizer,
                  "pre_tokenizer", parts.pre_tokenizer, "post_processor", parts.post_processor,
                  "decoder", parts.decoder, "model", parts.model);
    if (!description) {
        (void)FAIL_MEMORY(error);
    }
    return description;
}

json_t *class_add_to_pieces(const TokenizerSettings *settings, TokenizerFile source, json_t *pieces,
                            Error *error) {
    int32_t size;
    json_t *ids = tokenizer_json_ids(pieces, &size, error);
    if (!ids) {
        tokenizer_folder_blame(settings->folder, source, error);
        return NULL;
    }
    json_t *added = added_list_create(settings, ids, size, ADDED_BY_SETTINGS, error);
    json_decref(ids);
    return added;
}

static json_t *describe_metaspace(bool prefix) {
    return json_pack("{s:s, s:s, s:b, s:s}", "type", "Metaspace", "replacement", SPACE_MARK,
                     "add_prefix_space", prefix, "prepend_scheme", prefix ? "always" : "never");
}

json_t *class_assemble_unigram(json_t *pieces, int unknown_id, json_t *normalizer, bool prefix,
                               json_t *added, json_t *post_processor, Error *error) {
    DescriptionParts parts = {
        .added = added,
        .normalizer = json_incref(normalizer),
        .pre_tokenizer = json_pack("{s:s, s:[{s:s}, o]}", "type", "Sequence", "pretokenizers",
                                   "type", "WhitespaceSplit", describe_metaspace(prefix)),
        .post_processor = post_processor,
        .decoder = describe_metaspace(prefix),
        .model =
            json_pack("{s:s, s:i, s:O}", "type", "Unigram", "unk_id", unknown_id, "vocab", pieces),
    };
    return class_assemble(parts, error);
}
