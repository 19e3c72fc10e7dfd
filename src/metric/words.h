/* Texts as numbered words, and the n-grams that they share. */
#ifndef PACKTRAIN_METRIC_WORDS_H
#define PACKTRAIN_METRIC_WORDS_H

#include "base/arena.h"
#include "base/bytes.h"
#include "metric/texts.h"

typedef struct {
    size_t *ids; /* ranks among the distinct words in strcmp order, from 0 */
    size_t count;
} Words;

/* An output and its references in one numbering. */
typedef struct {
    Words output;
    Words *references;
    size_t reference_count;
} NumberedText;

/* Appends each word of `text` and a NUL. */
typedef void WordSplitter(const char *text, Bytes *words);

/* The arena owns the result. */
bool words_number(const ScoredText *text, WordSplitter *split, Arena *arena, NumberedText *numbered,
                  Error *error);

size_t words_gram_count(Words words, size_t order);

/* Counts the output's n-grams, each no more often than some one reference has it. */
bool words_shared_grams(Words output, const Words *references, size_t reference_count, size_t order,
                        size_t *shared, Error *error);

/* The bytes of the character that starts `text` if Python's str.split splits there, or else 0. */
size_t words_space_size(const char *text);

/* The bytes before the first such character, or before the end. */
size_t words_size(const char *text);

#endif
