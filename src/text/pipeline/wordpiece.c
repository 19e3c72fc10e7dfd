/* WordPiece: takes a word's longest known pieces, from the left. */
#include "text/pipeline/model.h"

typedef struct {
    Vocabulary continuations; /* the tokens with the prefix, without it */
    size_t max_characters;    /* a longer word is unknown */
} WordPiece;

static bool is_too_long(Text word, size_t max_characters) {
    return word.size > max_characters && text_count_characters(word) > max_characters;
}

/* A word is unknown as a whole when any part of it is. */
static void encode(const SubwordModel *model, Text word, WordTokens tokens) {
    const WordPiece *wordpiece = model->state;
    size_t offset = 0, count = 0;
    for (size_t size = !is_too_long(word, wordpiece->max_characters); size && offset < word.size;
         offset += size) {
        int32_t id;
        size = vocabulary_match(offset ? &wordpiece->continuations : &model->vocabulary,
                                text_slice(word, offset, word.size), &id);
        if (size) {
            word_tokens_add(tokens, id, offset, offset + size);
            count++;
        }
    }
    if (offset < word.size) {
        word_tokens_keep(tokens, count, 0);
        word_tokens_add(tokens, model->unknown, 0, word.size);
    }
}

static bool load_continuations(Vocabulary *continuations, json_t *ids, Text prefix, Arena *arena,
                               Error *error) {
    bool ok = vocabulary_create(continuations, json_object_size(ids), arena, error);
    const char *key;
    json_t *id;
    json_object_foreach (ids, key, id) {
        Text token = {key, strlen(key)};
        if (ok && text_starts_with(token, prefix)) {
            token.size -= prefix.size;
            token.data = arena_copy(arena, key + prefix.size, token.size);
            ok = token.data
                     ? vocabulary_add(continuations, token, (int32_t)json_integer_value(id), error)
                     : FAIL_MEMORY(error);
        }
    }
    return ok;
}

bool wordpiece_load(SubwordModel *model, json_t *settings, Arena *arena, Error *error) {
    Text unknown, prefix;
    json_int_t max_characters;
    if (json_unpack(settings, "{s:s%, s:s%, s:I}", "unk_token", &unknown.data, &unknown.size,
                    "continuing_subword_prefix", &prefix.data, &prefix.size,
                    "max_input_chars_per_word", &max_characters) != 0 ||
        max_characters < 0) {
        return FAIL_DAMAGED(error, "a setting of the WordPiece model is absent or wrong");
    }
    json_t *ids = json_object_get(settings, "vocab");
    json_t *unknown_id = json_object_getn(ids, unknown.data, unknown.size);
    if (!unknown_id) {
        return FAIL_INPUT(error,
                          "the vocabulary lacks '%.80s', the token for unknown words; check that "
                          "the file is whole and has one entry for each token",
                          unknown.data);
    }
    WordPiece *wordpiece = arena_alloc(arena, 1, sizeof *wordpiece);
    model->prefix = (Text){arena_copy(arena, prefix.data, prefix.size), prefix.size};
    if (!wordpiece || !model->prefix.data) {
        return FAIL_MEMORY(error);
    }
    wordpiece->max_characters = (size_t)max_characters;
    model->encode = encode;
    model->state = wordpiece;
    model->unknown = (int32_t)json_integer_value(unknown_id);
    return load_continuations(&wordpiece->continuations, ids, prefix, arena, error);
}
