/* Private to src/options: the table's lists of words. */
#ifndef PACKTRAIN_OPTIONS_WORDS_H
#define PACKTRAIN_OPTIONS_WORDS_H

#include <stdbool.h>

/* A piece of a longer string; print it with "%.*s". */
typedef struct {
    const char *text;
    int size;
} Word;

/* Takes the next word off `*list`, which may be NULL. False at the end. */
bool words_next(const char **list, Word *word);

/* In "a=b=c", b and c are other spellings of a. This gives a. */
Word word_canonical(Word word);

/* Looks for `text` in any spelling and letter case. `canonical` may be NULL. */
bool words_find(const char *list, const char *text, Word *canonical);

#endif
