#include "text/pipeline/model.h"

#include <stdio.h>

typedef struct {
    const char *type;
    const char *telltale; /* a key that only this type has, for old files without a type */
    LoadModel *load;
} ModelType;

static const ModelType TYPES[] = {
    {"Unigram", "unk_id", unigram_load},
    {"BPE", "merges", bpe_load},
    {"WordPiece", "max_input_chars_per_word", wordpiece_load},
    {"SentencePiece", "pieces", renumbered_load},
};

static const ModelType *find_type(const json_t *settings, Error *error) {
    if (!json_is_object(settings)) {
        (void)FAIL_DAMAGED(error, "there is no 'model'");
        return NULL;
    }
    for (const ModelType *type = TYPES; type < TYPES + COUNT_OF(TYPES); type++) {
        if (json_object_get(settings, "type") ? tokenizer_json_has_type(settings, type->type)
                                              : json_object_get(settings, type->telltale) != NULL) {
            return type;
        }
    }
    tokenizer_json_refuse(settings, "model", error);
    return NULL;
}

bool subword_model_check_type(const json_t *settings, Error *error) {
    return find_type(settings, error);
}

static bool add_token(SubwordModel *model, Text token, int32_t id, Text *tokens, Arena *arena,
                      Error *error) {
    tokens[id] = (Text){arena_copy(arena, token.data, token.size), token.size};
    return tokens[id].data ? vocabulary_add(&model->vocabulary, tokens[id], id, error)
                           : FAIL_MEMORY(error);
}

static bool load_vocabulary(SubwordModel *model, json_t *vocabulary, Text *tokens, Arena *arena,
                            Error *error) {
    size_t rows = json_array_size(vocabulary);
    bool ok =
        vocabulary_create(&model->vocabulary, rows + json_object_size(vocabulary), arena, error);
    /* Backwards, as a repeated piece keeps its last id. */
    for (size_t id = rows; ok && id-- > 0;) {
        Text piece = tokenizer_json_text(json_array_get(json_array_get(vocabulary, id), 0));
        ok = add_token(model, piece, (int32_t)id, tokens, arena, error);
    }
    const char *key;
    json_t *id;
    json_object_foreach (vocabulary, key, id) {
        ok = ok && add_token(model, (Text){key, strlen(key)}, (int32_t)json_integer_value(id),
                             tokens, arena, error);
    }
    return ok;
}

static bool load_byte_ids(SubwordModel *model, Arena *arena, Error *error) {
    model->byte_ids = arena_alloc(arena, 256, sizeof *model->byte_ids);
    for (unsigned byte = 0; model->byte_ids && byte < 256; byte++) {
        char token[8];
        size_t size = (size_t)snprintf(token, sizeof token, "<0x%02X>", byte);
        model->byte_ids[byte] = vocabulary_find(&model->vocabulary, (Text){token, size});
    }
    return model->byte_ids || FAIL_MEMORY(error);
}

bool subword_model_load(SubwordModel *model, json_t *settings, Text *tokens, Arena *arena,
                        Error *error) {
    const ModelType *type = find_type(settings, error);
    return type &&
           load_vocabulary(model, json_object_get(settings, "vocab"), tokens, arena, error) &&
           (!json_is_true(json_object_get(settings, "byte_fallback")) ||
            load_byte_ids(model, arena, error)) &&
           type->load(model, settings, arena, error);
}

bool subword_model_has_bytes(const SubwordModel *model, Text text) {
    bool has = model->byte_ids;
    for (size_t i = 0; has && i < text.size; i++) {
        has = model->byte_ids[(uint8_t)text.data[i]] >= 0;
    }
    return has;
}

/* After a failed allocation there may be fewer tokens; the size then wraps, and nothing is cut. */
void word_tokens_keep(WordTokens tokens, size_t count, size_t kept) {
    bytes_truncate(tokens.ids, tokens.ids->size - (count - kept) * sizeof(int32_t));
    if (tokens.spans) {
        bytes_truncate(tokens.spans, tokens.spans->size - (count - kept) * sizeof(TextSpan));
    }
}
