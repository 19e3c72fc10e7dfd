/* Token classification: what the task's files share. */
#ifndef PACKTRAIN_TASK_NER_NER_H
#define PACKTRAIN_TASK_NER_NER_H

#include "task/task.h"
#include "task/windows.h"

/* A row's cells: a list of words or a raw text, and a string for each word or token. */
enum { NER_WORDS = ROLE_INPUT, NER_TAGS };

/* An Objective's outputs. The logits follow only for a user's metric or a mean of models. */
enum { NER_BEST_CLASS, NER_LOGITS };

typedef struct {
    Task task;
    Bytes continuations; /* int32_t: for each class, that of a word's later pieces */
    bool has_checked_tags;
} Ner;

/* cells.c */
bool ner_read_words(const CellSource *source, json_t **cell, Error *error);
bool ner_read_tags(const CellSource *source, json_t **cell, Error *error);
bool ner_settle(Task *task, Error *error);

/* Whether a tag names a class, unlike -100 and the empty tag that -1 becomes under --label_list. */
bool ner_tag_is_label(const char *tag);

typedef struct {
    const char *text;    /* NULL in a tokenized row, where each token is a word */
    const char *tag;     /* NULL unless it is a label */
    Span span;           /* of its tokens, among the sentence's */
    size_t target;       /* its first, among the sentence's; training leaves out untagged words */
    size_t target_count; /* 0 for a word that has no tokens */
    bool is_silent;      /* left out of the prediction files */
} Word;

/* A zeroed Sentence is empty. Reading again reuses its memory. */
typedef struct {
    json_t *texts;
    Pieces pieces;
    Bytes list;
    const Word *words;
    size_t count;
} Sentence;

/* sentence.c */
bool sentence_read(Sentence *sentence, const Task *task, const Row *row, Error *error);
void sentence_free(Sentence *sentence);

/* Of a piece of a word. NO_LABEL, and the tag as it is written, for one that the model lacks. */
int32_t ner_gold_class(const Task *task, Word word, size_t piece);
const char *ner_gold_tag(const Task *task, Word word, size_t piece);

/* A word without a target is tagged O, so its entity counts as missed and no tag shifts. */
int32_t ner_predicted_class(const Task *task, RowOutputs outputs, size_t target);
const char *ner_predicted_tag(const Task *task, RowOutputs outputs, Word word, size_t piece);

/* scores.c */
bool ner_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error);
bool ner_examine(const Task *task, Split split, Outputs outputs, json_t *findings, Error *error);
bool ner_describe(const Task *task, RowOutputs outputs, Mistake *mistake, Error *error);
bool ner_metric_arrays(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                       Error *error);

#endif
