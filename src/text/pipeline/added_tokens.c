#include "text/pipeline/added_tokens.h"

#include "text/tokenizer_json.h"

typedef struct AddedToken {
    int32_t id;
    bool whole_word;
    bool takes_left_spaces;
    bool takes_right_spaces;
    bool ignored; /* still hides the tokens that overlap it */
} AddedToken;

static bool flag(const json_t *token, const char *key) {
    return json_is_true(json_object_get(token, key));
}

static bool add_pattern(AddedTokens *added, const json_t *token, const Steps *steps, Error *error) {
    Text content = tokenizer_json_text(json_object_get(token, "content"));
    Text pattern = content;
    if (flag(token, "normalized")) {
        char *out = arena_alloc(added->patterns.arena, content.size + 1, steps->room);
        if (!out) {
            return FAIL_MEMORY(error);
        }
        pattern = (Text){out, steps->normalize(steps->state, content, out)};
    }
    if (pattern.size == 0) {
        return FAIL_INPUT(error,
                          "normalizing leaves nothing of the added token with id %d; remove it, "
                          "or set its 'normalized' to false",
                          added->tokens[added->count].id);
    }
    return vocabulary_add(&added->patterns, pattern, (int32_t)added->count, error);
}

bool added_tokens_load(AddedTokens *added, json_t *list, bool normalized, bool split_special,
                       const Steps *steps, Arena *arena, Error *error) {
    *added = (AddedTokens){.tokens = arena_alloc(arena, json_array_size(list), sizeof(AddedToken))};
    if (!added->tokens) {
        return FAIL_MEMORY(error);
    }
    if (!vocabulary_create(&added->patterns, json_array_size(list), arena, error)) {
        return false;
    }
    size_t index;
    json_t *token;
    json_array_foreach (list, index, token) {
        if (flag(token, "normalized") != normalized) {
            continue;
        }
        added->tokens[added->count] = (AddedToken){
            .id = (int32_t)json_integer_value(json_object_get(token, "id")),
            .whole_word = flag(token, "single_word"),
            .takes_left_spaces = flag(token, "lstrip"),
            .takes_right_spaces = flag(token, "rstrip"),
            .ignored = split_special && flag(token, "special"),
        };
        if (!add_pattern(added, token, steps, error)) {
            return false;
        }
        added->count++;
    }
    return true;
}

static bool touches_word(Text text, size_t start, size_t end) {
    return (start > 0 && unicode_classes(text_previous(text, &start)) & UNICODE_WORD) ||
           (end < text.size && unicode_classes(text_next(text, &end)) & UNICODE_WORD);
}

/* The leftmost token wins, and of those that start together, the longest. */
int32_t added_tokens_next(const AddedTokens *added, AddedSearch *search, Text *plain) {
    Text text = search->text;
    size_t from = search->consumed;
    for (size_t start = search->searched; added->count && start < text.size;) {
        int32_t index;
        size_t size =
            added->patterns.longest[(uint8_t)text.data[start]]
                ? vocabulary_match(&added->patterns, text_slice(text, start, text.size), &index)
                : 0;
        if (size == 0) {
            start++;
            continue;
        }
        const AddedToken *token = &added->tokens[index];
        size_t end = start + size;
        if (token->ignored || (token->whole_word && touches_word(text, start, end))) {
            start = end;
            continue;
        }
        *plain = text_slice(text, from, start > from ? start : from);
        if (token->takes_left_spaces) {
            plain->size = text_skip_spaces_back(*plain, plain->size);
        }
        search->searched = end;
        search->consumed = token->takes_right_spaces ? text_skip_spaces(text, end) : end;
        return token->id;
    }
    *plain = text_slice(text, from, text.size);
    return -1;
}
