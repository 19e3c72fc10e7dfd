/* DebertaV2Tokenizer, which v3 uses too. Of tokenizer.json or spm.model it takes the pieces and the
 * normalization table. Byte fallback is off, though the real models have pieces for bytes. */
#include "text/classes/assemble.h"
#include "text/classes/classes.h"
#include "text/files/sentencepiece.h"

static const DefaultToken TOKENS[] = {
    {"bos_token", "[CLS]", false},   {"eos_token", "[SEP]", false}, {"unk_token", "[UNK]", true},
    {"sep_token", "[SEP]", true},    {"pad_token", "[PAD]", false}, {"cls_token", "[CLS]", true},
    {"mask_token", "[MASK]", false},
};

/* Takes over the list `rest`, and puts a step of the type `first` before it if that is `wanted`. */
static json_t *describe_sequence(const char *list_key, bool wanted, const char *first,
                                 json_t *rest) {
    if (wanted && json_array_insert_new(rest, 0, json_pack("{s:s}", "type", first)) != 0) {
        json_decref(rest);
        return NULL;
    }
    return json_pack("{s:s, s:o}", "type", "Sequence", list_key, rest);
}

static json_t *describe_normalizer(json_t *table, bool lowers) {
    json_t *strip =
        json_pack("{s:s, s:b, s:b}", "type", "Strip", "strip_left", false, "strip_right", true);
    json_t *steps =
        tokenizer_json_is_set(table)
            ? json_pack("[O, o, o]", table, strip, class_describe_replace("Regex", " {2,}", " "))
            : json_pack("[o, {s:s}, o]",
                        class_describe_replace("Regex", "\\s{2,}|[\\n\\r\\t]", " "), "type", "NFC",
                        strip);
    return describe_sequence("normalizers", lowers, "Lowercase", steps);
}

static json_t *describe_metaspace(bool prefix) {
    return json_pack("{s:s, s:s, s:s}", "type", "Metaspace", "replacement", SPACE_MARK,
                     "prepend_scheme", prefix ? "always" : "first");
}

static json_t *describe_with(TokenizerSettings *settings, TokenizerFile source, json_t *pieces,
                             json_t *table, Error *error) {
    bool lowers = false, splits = false, prefix = true;
    json_t *added = settings_flag(settings, "do_lower_case", &lowers, error) &&
                            settings_flag(settings, "split_by_punct", &splits, error) &&
                            settings_flag(settings, "add_prefix_space", &prefix, error)
                        ? class_add_to_vocabulary(settings, source, pieces, error)
                        : NULL;
    if (!added) {
        return NULL;
    }
    DescriptionParts parts = {
        .added = added,
        .normalizer = describe_normalizer(table, lowers),
        .pre_tokenizer = describe_sequence("pretokenizers", splits, "Punctuation",
                                           json_pack("[o]", describe_metaspace(prefix))),
        .post_processor =
            class_describe_frame(settings, "BertProcessing", "cls_token", "sep_token", added),
        .decoder = describe_metaspace(prefix),
        .model = json_pack("{s:s, s:i, s:O}", "type", "Unigram", "unk_id",
                           tokenizer_json_find_id(pieces, settings_named(settings, "unk_token")),
                           "vocab", pieces),
    };
    return class_assemble(parts, error);
}

json_t *deberta_describe(TokenizerSettings *settings, Error *error) {
    const TokenizerFolder *folder = settings->folder;
    json_t *stored = folder->json[FILE_TOKENIZER_JSON];
    if (!class_name_tokens(settings, TOKENS, COUNT_OF(TOKENS), error)) {
        return NULL;
    }
    if (stored) {
        return describe_with(settings, FILE_TOKENIZER_JSON, tokenizer_json_vocabulary(stored),
                             class_stored_table(stored), error);
    }
    const Bytes *file = &folder->content[FILE_DEBERTA_SENTENCEPIECE];
    SentencePiece model;
    bool ok = (sentencepiece_read(&model, (Text){file->data, file->size}, true, error) ||
               tokenizer_folder_blame(folder, FILE_DEBERTA_SENTENCEPIECE, error)) &&
              class_take_controls(settings, model.controls, error);
    json_t *description = ok ? describe_with(settings, FILE_DEBERTA_SENTENCEPIECE, model.pieces,
                                             model.normalizer, error)
                             : NULL;
    sentencepiece_free(&model);
    return description;
}
