/* A data file as sentences: lists of words, with a tag for each. */
#ifndef PACKTRAIN_TASK_NER_SENTENCES_H
#define PACKTRAIN_TASK_NER_SENTENCES_H

#include "task/pretokenized.h"
#include "task/rows.h"

/* Borrowed for the time of the call. */
typedef struct {
    const Record *record;
    size_t index;  /* in its split, from 0 */
    json_t *words; /* strings; NULL if the row is tokenized */
    json_t *tags; /* a string for each word, or NULL; trimmed, and whole numbers have become text */
    const TokenRow *tokens; /* or NULL; each of them is a word */
} Sentence;

size_t sentence_word_count(Sentence sentence); /* in words */

typedef struct {
    Split split;
    bool needs_tags;
    size_t limit;
    bool (*visit)(void *context, Sentence sentence, Error *error);
    void *context;
} SentenceVisitor;

/* Finds the columns in each file's first record. A file without any sentence is an error. */
bool sentences_read(const Task *task, SentenceVisitor visitor, Error *error);

/* The tag that marks a word as not to be scored. */
bool tag_is_ignored(const char *tag);

/* What -1 becomes under --label_list: a word that has a tag, which is not known. */
bool tag_is_hidden(const char *tag);

#endif
