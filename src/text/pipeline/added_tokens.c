#include "text/pipeline/added_tokens.h"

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

bool added_tokens_create(AddedTokens *added, size_t capacity, Arena *arena, Error *error) {
    *added = (AddedTokens){.tokens = arena_alloc(arena, capacity, sizeof(AddedToken))};
    return added->tokens ? vocabulary_create(&added->patterns, capacity, arena, error)
                         : FAIL_MEMORY(error);
}

bool added_tokens_add(AddedTokens *added, const json_t *token, Text pattern, bool split_special,
                      Error *error) {
    int32_t id = (int32_t)json_integer_value(json_object_get(token, "id"));
    if (pattern.size == 0) {
        return FAIL_INPUT(error,
                          "normalizing leaves nothing of the added token with id %d; remove it, "
                          "or set its 'normalized' to false",
                          id);
    }
    added->tokens[added->count] = (AddedToken){
        .id = id,
        .whole_word = flag(token, "single_word"),
        .takes_left_spaces = flag(token, "lstrip"),
        .takes_right_spaces = flag(token, "rstrip"),
        .ignored = split_special && flag(token, "special"),
    };
    return vocabulary_add(&added->patterns, pattern, (int32_t)added->count++, error);
}

static bool touches_word(Text text, size_t start, size_t end) {
    return (start > 0 && unicode_classes(text_previous(text, &start)) & UNICODE_WORD) ||
           (end < text.size && unicode_classes(text_next(text, &end)) & UNICODE_WORD);
}

/* The leftmost token wins, and of those that start together, the longest. */
int32_t added_tokens_next(const AddedTokens *added, AddedSearch *search) {
    Text text = search->text;
    size_t from = search->token.end;
    for (size_t start = search->searched; added->count && start < text.size;) {
        while (start < text.size && !added->patterns.longest[(uint8_t)text.data[start]]) {
            start++;
        }
        int32_t index;
        size_t size =
            vocabulary_match(&added->patterns, text_slice(text, start, text.size), &index);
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
        /* It can start within the white space that the last token took. */
        if (token->takes_left_spaces && start > from) {
            start = from + text_skip_spaces_back(text_slice(text, from, start), start - from);
        }
        search->plain = (TextSpan){from, start > from ? start : from};
        search->token =
            (TextSpan){start, token->takes_right_spaces ? text_skip_spaces(text, end) : end};
        search->searched = end;
        return token->id;
    }
    search->plain = (TextSpan){from, text.size};
    return -1;
}
