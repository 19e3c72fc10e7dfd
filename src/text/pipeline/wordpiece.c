/* BERT's scheme: split at spaces and punctuation, then take each word's longest known pieces. */
#include <string.h>

#include "text/pipeline/bert_normalizer.h"
#include "text/pipeline/scheme.h"
#include "text/pipeline/vocabulary.h"
#include "text/tokenizer_json.h"

typedef struct {
    BertNormalizer normalizer;
    Vocabulary starts;        /* every token */
    Vocabulary continuations; /* the tokens with the prefix, without it */
    int32_t unknown;
    size_t max_characters; /* a longer word is unknown */
} WordPiece;

static size_t normalize(const void *state, Text text, char *out) {
    const WordPiece *model = state;
    return bert_normalizer_apply(&model->normalizer, text, out);
}

/* A word is unknown as a whole when any part of it is. */
static void encode_word(const WordPiece *model, Text word, size_t characters, Bytes *ids) {
    size_t before = ids->size;
    for (size_t offset = 0, size; offset < word.size; offset += size) {
        int32_t id;
        size = characters > model->max_characters
                   ? 0
                   : vocabulary_match(offset ? &model->continuations : &model->starts,
                                      text_slice(word, offset, word.size), &id);
        if (size == 0) {
            bytes_truncate(ids, before);
            BYTES_PUSH(ids, int32_t, model->unknown);
            return;
        }
        BYTES_PUSH(ids, int32_t, id);
    }
}

static void encode(const void *state, Text text, Bytes *ids) {
    size_t start = 0;
    size_t characters = 0;
    for (size_t offset = 0; offset < text.size;) {
        size_t at = offset;
        unsigned classes = unicode_classes(text_next(text, &offset));
        if (!(classes & (UNICODE_SPACE | UNICODE_PUNCTUATION))) {
            characters++;
            continue;
        }
        encode_word(state, text_slice(text, start, at), characters, ids);
        if (classes & UNICODE_PUNCTUATION) {
            encode_word(state, text_slice(text, at, offset), 1, ids);
        }
        start = offset;
        characters = 0;
    }
    encode_word(state, text_slice(text, start, text.size), characters, ids);
}

static bool load_vocabulary(WordPiece *model, json_t *ids, Text prefix, bool *continues_word,
                            Arena *arena, Error *error) {
    if (!vocabulary_create(&model->starts, json_object_size(ids), arena, error) ||
        !vocabulary_create(&model->continuations, json_object_size(ids), arena, error)) {
        return false;
    }
    const char *key;
    json_t *value;
    json_object_foreach (ids, key, value) {
        Text token = {key, strlen(key)};
        int32_t id = (int32_t)json_integer_value(value);
        bool continues = token.size >= prefix.size && memcmp(key, prefix.data, prefix.size) == 0;
        continues_word[id] = continues && prefix.size > 0;
        if (!vocabulary_add(&model->starts, token, id, error) ||
            (continues && !vocabulary_add(&model->continuations,
                                          text_slice(token, prefix.size, token.size), id, error))) {
            return false;
        }
    }
    return true;
}

static bool load(json_t *description, json_t *ids, Arena *arena, Steps *steps, Error *error) {
    json_t *splitter = json_object_get(description, "pre_tokenizer");
    if (!tokenizer_json_has_type(splitter, "BertPreTokenizer")) {
        return tokenizer_json_refuse(splitter, "pre-tokenizer", "BertPreTokenizer", error);
    }
    Text unknown, prefix;
    json_int_t max_characters;
    if (json_unpack(json_object_get(description, "model"), "{s:s%, s:s%, s:I}", "unk_token",
                    &unknown.data, &unknown.size, "continuing_subword_prefix", &prefix.data,
                    &prefix.size, "max_input_chars_per_word", &max_characters) != 0 ||
        max_characters < 0) {
        return FAIL_DAMAGED(error, "a setting of the WordPiece model is absent or wrong");
    }
    json_t *unknown_id = json_object_getn(ids, unknown.data, unknown.size);
    if (!unknown_id) {
        return FAIL_INPUT(error,
                          "the vocabulary lacks '%.80s', the token for unknown words; check that "
                          "the file is whole and has one entry for each token",
                          unknown.data);
    }
    WordPiece *model = arena_alloc(arena, 1, sizeof *model);
    if (!model) {
        return FAIL_MEMORY(error);
    }
    model->unknown = (int32_t)json_integer_value(unknown_id);
    model->max_characters = (size_t)max_characters;
    *steps = (Steps){model,  BERT_NORMALIZER_ROOM,  normalize, encode,
                     encode, steps->continues_word, false,     NULL};
    return bert_normalizer_read(&model->normalizer, json_object_get(description, "normalizer"),
                                error) &&
           load_vocabulary(model, ids, prefix, steps->continues_word, arena, error);
}

const Scheme WORDPIECE = {"WordPiece", "max_input_chars_per_word", load};
