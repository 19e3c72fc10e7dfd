/* A table from tokens to numbers that finds the tokens at the start of a text. */
#ifndef PACKTRAIN_TEXT_VOCABULARY_H
#define PACKTRAIN_TEXT_VOCABULARY_H

#include "base/arena.h"
#include "text/common/unicode.h"

/* Bounds the work at each position of a text. */
enum { TOKEN_BYTES_LIMIT = 1024 };

typedef struct {
    struct VocabularySlot *slots;
    size_t mask;
    uint16_t longest[256]; /* the size of the longest token with each first byte */
} Vocabulary;

/* A power of two that leaves a hash table with so many entries over half empty. */
size_t vocabulary_slot_count(size_t capacity);

bool vocabulary_create(Vocabulary *vocabulary, size_t capacity, Arena *arena, Error *error);

/* Borrows the token. Keeps the first value of a repeated one, and ignores an empty one. */
bool vocabulary_add(Vocabulary *vocabulary, Text token, int32_t value, Error *error);

/* The token's value, or -1. */
int32_t vocabulary_find(const Vocabulary *vocabulary, Text token);

/* The same, and gives a token that is there a number of its own, up to `mask`. */
int32_t vocabulary_locate(const Vocabulary *vocabulary, Text token, size_t *slot);

/* The size of the longest token that `text` starts with, and its value; 0 when there is none. */
size_t vocabulary_match(const Vocabulary *vocabulary, Text text, int32_t *value);

/* Start with only `text` set. */
typedef struct {
    Text text;
    size_t size;   /* of the token found */
    int32_t value; /* of the token found */
    uint32_t hash;
} PrefixSearch;

/* Finds each token that the text starts with, from short to long. False after the last. */
bool vocabulary_next_prefix(const Vocabulary *vocabulary, PrefixSearch *search);

#endif
