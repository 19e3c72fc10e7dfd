/* RobertaTokenizer, XLMRobertaTokenizer and CamembertTokenizer. They take tokenizer.json as the
 * tokenizers package does, and the older files as Transformers does. */
#include "text/classes/assemble.h"
#include "text/classes/classes.h"
#include "text/files/bpe_files.h"
#include "text/files/sentencepiece.h"

static const DefaultToken TOKENS[] = {
    {"bos_token", "<s>", true},   {"pad_token", "<pad>", true},   {"eos_token", "</s>", true},
    {"unk_token", "<unk>", true}, {"mask_token", "<mask>", true}, {"cls_token", "<s>", true},
    {"sep_token", "</s>", true},
};
enum { UNKNOWN_AT = 3 };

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
        .post_processor =
            class_describe_roberta_frame(settings, "cls_token", "sep_token", added, true, prefix),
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

/* The pieces that take the place of SentencePiece's first ones. The mask token follows the rest. */
typedef struct {
    size_t replaced;
    struct {
        const char *piece; /* or the name of a token */
        double score;
    } first[6]; /* ended by NULL */
} Numbering;

static const Numbering XLM_ROBERTA = {
    3, {{"bos_token", 0}, {"pad_token", 0}, {"eos_token", 0}, {"unk_token", 0}}};
static const Numbering CAMEMBERT = {1,
                                    {{"<s>NOTUSED", 0},
                                     {"pad_token", 0},
                                     {"</s>NOTUSED", 0},
                                     {"unk_token", 0},
                                     {"<unk>NOTUSED", -100}}};

static int add_piece(json_t *pieces, const TokenizerSettings *settings, const char *piece,
                     double score) {
    json_t *named = settings_named(settings, piece);
    return json_array_append_new(
        pieces, json_pack("[o, f]", named ? json_incref(named) : json_string(piece), score));
}

static json_t *shift_pieces(const TokenizerSettings *settings, const Numbering *numbering,
                            json_t *pieces) {
    json_t *shifted = json_array();
    int status = 0;
    for (size_t i = 0; numbering->first[i].piece; i++) {
        status |=
            add_piece(shifted, settings, numbering->first[i].piece, numbering->first[i].score);
    }
    for (size_t id = numbering->replaced; id < json_array_size(pieces); id++) {
        status |= json_array_append(shifted, json_array_get(pieces, id));
    }
    if (status != 0 || add_piece(shifted, settings, "mask_token", 0) != 0) {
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
    json_t *frame =
        class_describe_roberta_frame(settings, "bos_token", "eos_token", added, false, prefix);
    return class_assemble_unigram(pieces, UNKNOWN_AT, normalizer, prefix, added, frame, error);
}

static json_t *describe_unigram(TokenizerSettings *settings, const Numbering *numbering,
                                Error *error) {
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
    json_t *pieces = ok ? shift_pieces(settings, numbering, model.pieces) : NULL;
    ok = ok && ((pieces && json_array_extend(settings->extra, model.controls) == 0) ||
                FAIL_MEMORY(error));
    json_t *description = ok ? describe_pieces(settings, pieces, model.normalizer, error) : NULL;
    json_decref(pieces);
    sentencepiece_free(&model);
    return description;
}

json_t *xlm_roberta_describe(TokenizerSettings *settings, Error *error) {
    return describe_unigram(settings, &XLM_ROBERTA, error);
}

json_t *camembert_describe(TokenizerSettings *settings, Error *error) {
    return describe_unigram(settings, &CAMEMBERT, error);
}
