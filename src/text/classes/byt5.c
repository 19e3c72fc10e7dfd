/* ByT5Tokenizer, which has no vocabulary file: three special tokens, the 256 bytes, and the
 * sentinels. Transformers runs it in Python; these steps give the same ids. */
#include "text/classes/assemble.h"
#include "text/classes/classes.h"
#include "text/classes/t5.h"
#include "text/pipeline/byte_level.h"

/* In the order of their ids. */
static const DefaultToken TOKENS[] = {
    {"pad_token", "<pad>", true},
    {"eos_token", "</s>", true},
    {"unk_token", "<unk>", true},
};
enum { UNKNOWN_ID = 2, DEFAULT_SENTINELS = 125 };

/* So low that the model spells a special token in bytes, if it is not taken out before. */
static const double SPECIAL_SCORE = -1e4;

/* Those that the files give only as a string take the white space on both sides. */
static bool name_tokens(TokenizerSettings *settings, Error *error) {
    bool ok = class_name_tokens(settings, TOKENS, COUNT_OF(TOKENS), error);
    for (size_t i = 0; ok && i < COUNT_OF(TOKENS); i++) {
        json_t *token = json_object_get(settings->named, TOKENS[i].name);
        ok = !json_is_string(token) ||
             json_object_set_new(settings->named, TOKENS[i].name,
                                 json_pack("{s:O, s:b, s:b}", "content", token, "lstrip", true,
                                           "rstrip", true)) == 0 ||
             FAIL_MEMORY(error);
    }
    return ok;
}

static json_t *list_pieces(const TokenizerSettings *settings, Error *error) {
    json_t *pieces = json_array();
    int status = 0;
    for (size_t i = 0; i < COUNT_OF(TOKENS); i++) {
        status |= json_array_append_new(
            pieces, json_pack("[O, f]", settings_named(settings, TOKENS[i].name), SPECIAL_SCORE));
    }
    for (int byte = 0; byte <= UINT8_MAX; byte++) {
        utf8proc_uint8_t text[4];
        int size = (int)utf8proc_encode_char(byte_level_character((uint8_t)byte), text);
        status |= json_array_append_new(pieces, json_pack("[s#, f]", text, size, -1.0));
    }
    if (status != 0) {
        (void)FAIL_MEMORY(error);
        json_decref(pieces);
        return NULL;
    }
    return pieces;
}

json_t *byt5_describe(TokenizerSettings *settings, Error *error) {
    int sentinels = DEFAULT_SENTINELS;
    json_t *pieces = name_tokens(settings, error) &&
                             t5_count_sentinels(settings, &sentinels, error) &&
                             t5_list_sentinels(settings, sentinels, error)
                         ? list_pieces(settings, error)
                         : NULL;
    json_t *added = pieces ? class_add_to_vocabulary(settings, FILE_SETTINGS, pieces, error) : NULL;
    if (!added) {
        json_decref(pieces);
        return NULL;
    }
    DescriptionParts parts = {
        .added = added,
        .normalizer = json_null(),
        .pre_tokenizer = json_pack("{s:s, s:b, s:b, s:b}", "type", "ByteLevel", "add_prefix_space",
                                   false, "trim_offsets", false, "use_regex", false),
        .post_processor = t5_describe_frame(settings, added),
        /* Bytes that make no character are dropped. */
        .decoder = json_pack("{s:s, s:[o, o]}", "type", "Sequence", "decoders",
                             class_describe_byte_level(false),
                             class_describe_replace("String", "\uFFFD", "")),
        .model =
            json_pack("{s:s, s:i, s:o}", "type", "Unigram", "unk_id", UNKNOWN_ID, "vocab", pieces),
    };
    return class_assemble(parts, error);
}
