/* T5Tokenizer. Of tokenizer.json it takes only the pieces, the normalization table and the added
 * tokens; the other steps are fixed, whatever `legacy` and `add_prefix_space` say. Byte fallback is
 * off, though mT5's spiece.model has pieces for bytes. */
#include "text/classes/t5.h"

#include <string.h>

#include "text/classes/assemble.h"
#include "text/classes/classes.h"
#include "text/files/added_list.h"
#include "text/files/sentencepiece.h"

static const DefaultToken TOKENS[] = {
    {"eos_token", "</s>", true},
    {"unk_token", "<unk>", false},
    {"pad_token", "<pad>", false},
};
enum { UNKNOWN_ID = 2, DEFAULT_SENTINELS = 100, SENTINELS_LIMIT = 1 << 16 };

#define SENTINEL_START "<extra_id_"

static json_t *sentinel(int index) {
    return json_sprintf(SENTINEL_START "%d>", index);
}

bool t5_count_sentinels(const TokenizerSettings *settings, int *count, Error *error) {
    json_t *value = json_object_get(settings->values, "extra_ids");
    json_int_t number = value ? json_integer_value(value) : *count;
    if ((value && !json_is_integer(value)) || number < 0 || number > SENTINELS_LIMIT) {
        error_set(error, ERROR_INPUT,
                  "'extra_ids' must be a whole number from 0 to %d; correct or remove it",
                  SENTINELS_LIMIT);
        return settings_blame(settings, "extra_ids", error);
    }
    *count = (int)number;
    return true;
}

/* A list of special tokens in tokenizer_config.json is complete, even without the sentinels. */
static bool config_lists_extras(const TokenizerSettings *settings) {
    return json_object_get(settings->values, "extra_special_tokens");
}

bool t5_list_sentinels(TokenizerSettings *settings, int count, Error *error) {
    bool listed = config_lists_extras(settings);
    size_t index;
    json_t *token;
    json_array_foreach (settings->extra, index, token) {
        listed = listed || strstr(json_string_value(settings_token_content(token)), SENTINEL_START);
    }
    int status = 0;
    for (int i = 0; !listed && i < count; i++) {
        status |= json_array_append_new(settings->extra, sentinel(i));
    }
    /* An empty list is not saved, and the sentinels must not come back in its place. */
    if (json_array_size(settings->extra) == 0) {
        status |= json_object_set_new(settings->values, "extra_ids", json_integer(0));
    }
    return status == 0 || FAIL_MEMORY(error);
}

static json_t *describe_part(const char *kind, const char *name) {
    return json_pack("{s:{s:s, s:i}}", kind, "id", name, "type_id", 0);
}

json_t *t5_describe_frame(const TokenizerSettings *settings, json_t *added) {
    json_t *end = settings_named(settings, "eos_token");
    const char *name = json_string_value(end);
    return json_pack("{s:s, s:[o, o], s:[o, o, o, o], s:{s:{s:s, s:[i], s:[s]}}}", "type",
                     "TemplateProcessing", "single", describe_part("Sequence", "A"),
                     describe_part("SpecialToken", name), "pair", describe_part("Sequence", "A"),
                     describe_part("SpecialToken", name), describe_part("Sequence", "B"),
                     describe_part("SpecialToken", name), "special_tokens", name, "id", name, "ids",
                     added_list_id(added, end), "tokens", name);
}

static json_t *describe_with(TokenizerSettings *settings, TokenizerFile source, json_t *pieces,
                             json_t *normalizer, Error *error) {
    json_t *added = class_add_to_vocabulary(settings, source, pieces, error);
    if (!added) {
        return NULL;
    }
    return class_assemble_unigram(pieces, UNKNOWN_ID, normalizer, true, added,
                                  t5_describe_frame(settings, added), error);
}

static json_t *describe_stored(TokenizerSettings *settings, int sentinels, Error *error) {
    json_t *stored = settings->folder->json[FILE_TOKENIZER_JSON];
    if (!tokenizer_json_check_off(json_object_get(stored, "model"), "byte_fallback", error)) {
        tokenizer_folder_blame(settings->folder, FILE_TOKENIZER_JSON, error);
        return NULL;
    }
    return t5_list_sentinels(settings, sentinels, error)
               ? describe_with(settings, FILE_TOKENIZER_JSON, tokenizer_json_vocabulary(stored),
                               class_stored_table(stored), error)
               : NULL;
}

/* The sentinels follow the model's pieces, from the last to <extra_id_0>. */
static bool extend_model(TokenizerSettings *settings, SentencePiece *model, int sentinels,
                         Error *error) {
    int status = 0;
    for (int i = sentinels; i-- > 0;) {
        status |= json_array_append_new(model->pieces, json_pack("[o, f]", sentinel(i), 0.0));
    }
    return (status == 0 || FAIL_MEMORY(error)) &&
           class_take_controls(settings, model->controls, error) &&
           t5_list_sentinels(settings, sentinels, error);
}

json_t *t5_describe(TokenizerSettings *settings, Error *error) {
    const TokenizerFolder *folder = settings->folder;
    int sentinels = DEFAULT_SENTINELS;
    if (!class_name_tokens(settings, TOKENS, COUNT_OF(TOKENS), error) ||
        !t5_count_sentinels(settings, &sentinels, error)) {
        return NULL;
    }
    if (folder->json[FILE_TOKENIZER_JSON]) {
        return describe_stored(settings, sentinels, error);
    }
    const Bytes *file = &folder->content[FILE_T5_SENTENCEPIECE];
    SentencePiece model;
    bool ok = (sentencepiece_read(&model, (Text){file->data, file->size}, true, error) ||
               tokenizer_folder_blame(folder, FILE_T5_SENTENCEPIECE, error)) &&
              extend_model(settings, &model, sentinels, error);
    json_t *description =
        ok ? describe_with(settings, FILE_T5_SENTENCEPIECE, model.pieces, model.normalizer, error)
           : NULL;
    sentencepiece_free(&model);
    return description;
}
