/* The state of the token classification task, shared by the ner*.c files. */
#ifndef PACKTRAIN_TASK_NER_H
#define PACKTRAIN_TASK_NER_H

#include "task/labels.h"

typedef struct {
    int32_t tag;          /* an index into `labels`, or NO_LABEL */
    int32_t target_count; /* 0 for a word that has no tokens */
} Word;

/* What turns a split's targets back into words. Training needs none. */
typedef struct {
    Bytes words;
    Bytes word_counts; /* size_t, for each sentence */
} Alignment;

typedef struct {
    Task task;
    Examples examples[SPLIT_COUNT];
    Labels labels;
    Bytes continuations; /* int32_t: for each class, that of a word's later pieces */
    Alignment alignments[SPLIT_COUNT];
    json_t *ids;    /* for each test sentence, an object with its id, if it has one */
    bool is_scored; /* the validation or test file has tags */
} Ner;

bool ner_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error);
bool ner_write_predictions(const Task *task, Outputs outputs, const char *folder, Error *error);

bool ner_inspect(Task *task, Split split, FILE *out, Error *error);

#endif
