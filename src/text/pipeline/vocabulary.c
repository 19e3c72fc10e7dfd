#include "text/pipeline/vocabulary.h"

#include <string.h>

typedef struct VocabularySlot {
    const char *token; /* NULL in a free slot */
    int32_t value;
    uint16_t size;
    uint16_t check; /* bits of the hash, which spare most comparisons */
} VocabularySlot;

/* FNV-1a. Its steps can be undone, so each shorter prefix of a text costs one more step. */
static const uint32_t HASH_START = 2166136261U;
static const uint32_t HASH_FACTOR = 16777619U;
static const uint32_t HASH_FACTOR_INVERSE = 899433627U;

static uint32_t hash_with(uint32_t hash, char last) {
    return (hash ^ (uint8_t)last) * HASH_FACTOR;
}

static uint32_t hash_text(Text text) {
    uint32_t hash = HASH_START;
    for (size_t i = 0; i < text.size; i++) {
        hash = hash_with(hash, text.data[i]);
    }
    return hash;
}

static uint32_t hash_without(uint32_t hash, char last) {
    return (hash * HASH_FACTOR_INVERSE) ^ (uint8_t)last;
}

/* The token's slot, or the free one where it belongs. */
static VocabularySlot *find_slot(const Vocabulary *vocabulary, Text token, uint32_t hash) {
    for (size_t index = hash;; index++) {
        VocabularySlot *slot = &vocabulary->slots[index & vocabulary->mask];
        if (!slot->token || (slot->check == hash >> 16 && slot->size == token.size &&
                             memcmp(slot->token, token.data, token.size) == 0)) {
            return slot;
        }
    }
}

size_t vocabulary_slot_count(size_t capacity) {
    size_t count = 1;
    while (count <= 2 * capacity) {
        count *= 2;
    }
    return count;
}

bool vocabulary_create(Vocabulary *vocabulary, size_t capacity, Arena *arena, Error *error) {
    size_t count = vocabulary_slot_count(capacity);
    *vocabulary = (Vocabulary){
        .slots = arena_alloc(arena, count, sizeof(VocabularySlot)),
        .mask = count - 1,
    };
    return vocabulary->slots || FAIL_MEMORY(error);
}

bool vocabulary_add(Vocabulary *vocabulary, Text token, int32_t value, Error *error) {
    if (token.size > TOKEN_BYTES_LIMIT) {
        return FAIL_INPUT(error, "the token that starts with '%.40s' is over the limit of %d bytes",
                          token.data, TOKEN_BYTES_LIMIT);
    }
    uint32_t hash = hash_text(token);
    VocabularySlot *slot = find_slot(vocabulary, token, hash);
    if (slot->token || token.size == 0) {
        return true;
    }
    *slot = (VocabularySlot){token.data, value, (uint16_t)token.size, (uint16_t)(hash >> 16)};
    uint16_t *longest = &vocabulary->longest[(uint8_t)token.data[0]];
    *longest = slot->size > *longest ? slot->size : *longest;
    return true;
}

int32_t vocabulary_locate(const Vocabulary *vocabulary, Text token, size_t *slot) {
    *slot = 0;
    if (token.size == 0 || token.size > vocabulary->longest[(uint8_t)token.data[0]]) {
        return -1;
    }
    const VocabularySlot *found = find_slot(vocabulary, token, hash_text(token));
    *slot = (size_t)(found - vocabulary->slots);
    return found->token ? found->value : -1;
}

int32_t vocabulary_find(const Vocabulary *vocabulary, Text token) {
    return vocabulary_locate(vocabulary, token, &(size_t){0});
}

size_t vocabulary_match(const Vocabulary *vocabulary, Text text, int32_t *value) {
    size_t longest = text.size ? vocabulary->longest[(uint8_t)text.data[0]] : 0;
    text.size = text.size < longest ? text.size : longest;
    uint32_t hash = hash_text(text);
    while (text.size > 0) {
        const VocabularySlot *slot = find_slot(vocabulary, text, hash);
        if (slot->token) {
            *value = slot->value;
            break;
        }
        hash = hash_without(hash, text.data[--text.size]);
    }
    return text.size;
}

bool vocabulary_next_prefix(const Vocabulary *vocabulary, PrefixSearch *search) {
    Text text = search->text;
    size_t longest = text.size ? vocabulary->longest[(uint8_t)text.data[0]] : 0;
    search->hash = search->size ? search->hash : HASH_START;
    while (search->size < text.size && search->size < longest) {
        search->hash = hash_with(search->hash, text.data[search->size++]);
        if (search->size < text.size && text_is_inside_character(text.data[search->size])) {
            continue;
        }
        const VocabularySlot *slot =
            find_slot(vocabulary, text_slice(text, 0, search->size), search->hash);
        if (slot->token) {
            search->value = slot->value;
            return true;
        }
    }
    return false;
}
