/* RobertaTokenizer and XLMRobertaTokenizer. They take tokenizer.json as the tokenizers package
 * does, and the older files as Transformers does. */
#include "text/classes/assemble.h"
#include "text/classes/classes.h"
#include "text/files/bpe_files.h"
#include "text/files/sentencepiece.h"

/* In the order of XLM-R's ids: the first four lead its vocabulary, and the fifth ends it. */
static const DefaultToken TOKENS[] = {
    {"bos_token", "<s>", true},   {"pad_token", "<pad>", true},   {"eos_token", "</s>", true},
    {"unk_token", "<unk>", true}, {"mask_token", "<mask>", true}, {"cls_token", "<s>", true},
    {"sep_token", "</s>", true},
};
enum { UNKNOWN_AT = 3, MASK_AT = 4, SENTENCEPIECE_SPECIALS = 3 };

/* Without the settings for offsets, the tokenizers package would read it as BERT's. */
static json_t *describe_frame(const TokenizerSettings *settings, const char *first_name,
                              const char *last_name, json_t *added, bool trims, bool prefix) {
    json_t *frame =
        class_describe_frame(settings, "RobertaProcessing", first_name, last_name, added);
    json_t *offsets = json_pack("{s:b, s:b}", "trim_offsets", trims, "add_prefix_space", prefix);
    if (json_object_update_new(frame, offsets) != 0) {
        json_decref(frame);
        return NULL;
    }
    return frame;
}

static json_t *describe_bpe_files(TokenizerSettings *settings, Error *error) {
    bool prefix = false;
    json_t *model = settings_flag(settings, "add_prefix_space", &prefix, error)
                        ? bpe_files_read(settings->folder, error)
                        : NULL;
    json_t *added = model ? class_add_to_vocabulary(settings, FILE_BPE_VOCABULARY,
                                                    json_object_get(model, "vocab"), error)
                          : NULL;
    if (!added) {
        json_decref(model);
        return NULL;
    }
    DescriptionParts parts = {
        .added = added,
        .normalizer = json_null(),
        .pre_tokenizer = class_describe_byte_level(prefix),
        .post_processor = describe_frame(settings, "cls_token", "sep_token", added, true, prefix),
        .decoder = class_describe_byte_level(true),
        .model = model,
    };
    return class_assemble(parts, error);
}

json_t *roberta_describe(TokenizerSettings *settings, Error *error) {
    json_t *stored = settings->folder->json[FILE_TOKENIZER_JSON];
    if (!class_name_tokens(settings, TOKENS, COUNT_OF(TOKENS), error)) {
        return NULL;
    }
    if (!stored) {
        return describe_bpe_files(settings, error);
    }
    /* Transformers follows the setting, so the saved one must say what applies here. */
    json_t *prefix = json_object_get(json_object_get(stored, "pre_tokenizer"), "add_prefix_space");
    if (prefix && json_object_set(settings->values, "add_prefix_space", prefix) != 0) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    return class_describe_stored(settings, true, error);
}

/* Four special tokens replace SentencePiece's three, which raises every other id by one. */
static json_t *shift_pieces(const TokenizerSettings *settings, json_t *pieces) {
    json_t *shifted = json_array();
    int status = 0;
    for (size_t i = 0; i <= MASK_AT; i++) {
        for (size_t id = SENTENCEPIECE_SPECIALS; i == MASK_AT && id < json_array_size(pieces);
             id++) {
            status |= json_array_append(shifted, json_array_get(pieces, id));
        }
        status |= json_array_append_new(
            shifted, json_pack("[O, f]", settings_named(settings, TOKENS[i].name), 0.0));
    }
    if (status != 0) {
        json_decref(shifted);
        return NULL;
    }
    return shifted;
}

static json_t *describe_pieces(TokenizerSettings *settings, json_t *pieces, json_t *normalizer,
                               Error *error) {
    bool prefix = true;
    json_t *added = settings_flag(settings, "add_prefix_space", &prefix, error)
                        ? class_add_to_vocabulary(settings, FILE_SENTENCEPIECE, pieces, error)
                        : NULL;
    if (!added) {
        return NULL;
    }
    json_t *frame = describe_frame(settings, "bos_token", "eos_token", added, false, prefix);
    return class_assemble_unigram(pieces, UNKNOWN_AT, normalizer, prefix, added, frame, error);
}

json_t *xlm_roberta_describe(TokenizerSettings *settings, Error *error) {
    const TokenizerFolder *folder = settings->folder;
    if (!class_name_tokens(settings, TOKENS, COUNT_OF(TOKENS), error)) {
        return NULL;
    }
    if (folder->json[FILE_TOKENIZER_JSON]) {
        return class_describe_stored(settings, true, error);
    }
    const Bytes *file = &folder->content[FILE_SENTENCEPIECE];
    SentencePiece model;
    bool ok = sentencepiece_read(&model, (Text){file->data, file->size}, false, error) ||
              tokenizer_folder_blame(folder, FILE_SENTENCEPIECE, error);
    json_t *pieces = ok ? shift_pieces(settings, model.pieces) : NULL;
    ok = ok && ((pieces && json_array_extend(settings->extra, model.controls) == 0) ||
                FAIL_MEMORY(error));
    json_t *description = ok ? describe_pieces(settings, pieces, model.normalizer, error) : NULL;
    json_decref(pieces);
    sentencepiece_free(&model);
    return description;
}
