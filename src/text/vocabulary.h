/* A table from tokens to numbers that finds the longest token at the start of a text. */
#ifndef PACKTRAIN_TEXT_VOCABULARY_H
#define PACKTRAIN_TEXT_VOCABULARY_H

#include "base/arena.h"
#include "text/unicode.h"

typedef struct {
    Arena *arena; /* owns the slots and the copies of the tokens */
    struct VocabularySlot *slots;
    size_t mask;
    uint16_t longest[256]; /* the size of the longest token with each first byte */
} Vocabulary;

bool vocabulary_create(Vocabulary *vocabulary, size_t capacity, Arena *arena, Error *error);

/* Keeps the first value of a repeated token, and ignores an empty one, which nothing matches. */
bool vocabulary_add(Vocabulary *vocabulary, Text token, int32_t value, Error *error);

/* The size of the longest token that `text` starts with, and its value; 0 when there is none. */
size_t vocabulary_match(const Vocabulary *vocabulary, Text text, int32_t *value);

#endif
