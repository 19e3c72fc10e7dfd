/* The state of the token classification task, shared by the ner*.c files. */
#ifndef PACKTRAIN_TASK_NER_NER_H
#define PACKTRAIN_TASK_NER_NER_H

#include "metric/entities.h"
#include "task/labels.h"
#include "task/windows.h"

/* An Objective's outputs. The logits follow only for a user's metric. */
enum { NER_BEST_CLASS, NER_LOGITS };

typedef struct {
    int32_t tag;          /* an index into `labels`, or NO_LABEL */
    int32_t target_count; /* 0 for a word that has no tokens */
    int32_t position;     /* of its first token, were the sentence one example */
    int32_t token;        /* in a tokenized row, where each is a word */
    bool is_silent;       /* left out of the prediction files */
} Word;

typedef struct {
    size_t line;
    size_t first_word, word_count;
    size_t first_target, target_count;
    size_t text_start;
    bool is_tokenized;
} SentenceEntry;

/* What turns a split's targets back into words. Training needs none. */
typedef struct {
    Bytes words;
    Bytes sentences; /* SentenceEntry */
    Bytes texts;     /* the words of tagged sentences, each ended by a NUL */
    size_t longest;  /* sentence, in tokens */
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

/* Call it after the sentence's words and examples are added. */
bool ner_align(Ner *ner, Split split, Sentence sentence, const Pieces *pieces, Error *error);

const char *ner_gold_tag(const Ner *ner, Word word, int32_t piece); /* of a word that has one */

/* A new scorer that has seen the split. Adds the number of its tags to `scored`. */
EntityScorer *ner_count_entities(const Ner *ner, Split split, Outputs outputs, size_t *scored,
                                 Error *error);

bool ner_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error);
bool ner_write_predictions(const Task *task, Outputs outputs, const char *folder, Error *error);

bool ner_examine(const Task *task, Split split, Outputs outputs, json_t *findings, Error *error);
bool ner_lay_out(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                 Error *error);

bool ner_inspect(Task *task, Split split, FILE *out, Error *error);

#endif
