/* BertTokenizer and MPNetTokenizer. Of tokenizer.json they take only the vocabulary and added
 * tokens. */
#include "text/classes/assemble.h"
#include "text/classes/classes.h"
#include "text/files/added_list.h"

static const DefaultToken BERT_TOKENS[] = {
    {"unk_token", "[UNK]", true},  {"sep_token", "[SEP]", true},    {"cls_token", "[CLS]", true},
    {"pad_token", "[PAD]", false}, {"mask_token", "[MASK]", false},
};
static const DefaultToken MPNET_TOKENS[] = {
    {"bos_token", "<s>", false},     {"eos_token", "</s>", false}, {"unk_token", "[UNK]", true},
    {"sep_token", "</s>", true},     {"cls_token", "<s>", true},   {"pad_token", "<pad>", false},
    {"mask_token", "<mask>", false},
};

typedef json_t *DescribeFrame(const TokenizerSettings *settings, json_t *added);

static json_t *describe_bert_frame(const TokenizerSettings *settings, json_t *added) {
    return class_describe_frame(settings, "BertProcessing", "cls_token", "sep_token", added);
}

static json_t *describe_mpnet_frame(const TokenizerSettings *settings, json_t *added) {
    return class_describe_roberta_frame(settings, "cls_token", "sep_token", added, true, false);
}

static json_t *describe_with(TokenizerSettings *settings, json_t *ids, DescribeFrame *frame,
                             Error *error) {
    int32_t size;
    if (!tokenizer_json_check_ids(ids, &size, error)) {
        tokenizer_folder_blame(settings->folder, FILE_TOKENIZER_JSON, error);
        return NULL;
    }
    bool lower = true;
    bool ideographs = true;
    if (!settings_flag(settings, "do_lower_case", &lower, error) ||
        !settings_flag(settings, "tokenize_chinese_chars", &ideographs, error)) {
        return NULL;
    }
    bool strip = lower;
    json_t *added = settings_flag(settings, "strip_accents", &strip, error)
                        ? added_list_create(settings, ids, size, ADDED_BY_SETTINGS, error)
                        : NULL;
    if (!added) {
        return NULL;
    }
    DescriptionParts parts = {
        .added = added,
        .normalizer = json_pack("{s:s, s:b, s:b, s:b, s:b}", "type", "BertNormalizer", "clean_text",
                                true, "handle_chinese_chars", ideographs, "strip_accents", strip,
                                "lowercase", lower),
        .pre_tokenizer = json_pack("{s:s}", "type", "BertPreTokenizer"),
        .post_processor = frame(settings, added),
        .decoder =
            json_pack("{s:s, s:s, s:b}", "type", "WordPiece", "prefix", "##", "cleanup", true),
        .model = json_pack("{s:s, s:O, s:s, s:i, s:O}", "type", "WordPiece", "unk_token",
                           settings_named(settings, "unk_token"), "continuing_subword_prefix", "##",
                           "max_input_chars_per_word", 100, "vocab", ids),
    };
    return class_assemble(parts, error);
}

/* As in the tokenizers package, every line takes an id, white space at its end is not part of the
 * token, and a repeated token keeps its last id. */
static bool add_token(void *ids, Text line, size_t index, Error *error) {
    size_t size = text_skip_spaces_back(line, line.size);
    return json_object_setn_new_nocheck(ids, line.data, size, json_integer((json_int_t)index)) ==
               0 ||
           FAIL_MEMORY(error);
}

static json_t *describe(TokenizerSettings *settings, DescribeFrame *frame, Error *error) {
    json_t *stored = settings->folder->json[FILE_TOKENIZER_JSON];
    if (stored) {
        return describe_with(settings, tokenizer_json_vocabulary(stored), frame, error);
    }
    json_t *ids = json_object();
    bool ok = (ids || FAIL_MEMORY(error)) &&
              tokenizer_folder_lines(settings->folder, FILE_VOCABULARY, add_token, ids, error);
    json_t *description = ok ? describe_with(settings, ids, frame, error) : NULL;
    json_decref(ids);
    return description;
}

json_t *bert_describe(TokenizerSettings *settings, Error *error) {
    return class_name_tokens(settings, BERT_TOKENS, COUNT_OF(BERT_TOKENS), error)
               ? describe(settings, describe_bert_frame, error)
               : NULL;
}

json_t *mpnet_describe(TokenizerSettings *settings, Error *error) {
    return class_name_tokens(settings, MPNET_TOKENS, COUNT_OF(MPNET_TOKENS), error)
               ? describe(settings, describe_mpnet_frame, error)
               : NULL;
}
