/* Token classification: what the task's files share. */
#ifndef PACKTRAIN_TASK_NER_NER_H
#define PACKTRAIN_TASK_NER_NER_H

#include "task/ner/spans.h"
#include "task/task.h"
#include "task/windows.h"

/* A row's cells: a list of words and a string for each word or token, or a raw text and its spans.
 */
enum { NER_WORDS = ROLE_INPUT, NER_TAGS };

/* An Objective's outputs: a class and its probability. The logits follow only for a user's metric
 * or a mean of models. */
enum { NER_BEST_CLASS, NER_SCORE, NER_LOGITS };

/* What gets a tag in a raw text. A model reads it in the way that it was trained. */
typedef enum {
    UNITS_LONE_WORDS, /* each tokenized by itself, like those of a list */
    UNITS_WORDS,      /* in the tokens of the whole text */
    UNITS_TOKENS,
} Units;

typedef struct {
    Task task;
    Bytes continuations; /* int32_t: for each class, that of a word's later pieces */
    bool has_checked_tags;
    Units units;
    SpanReader span_readers[SPLIT_COUNT];
    json_t
        *span_tags; /* NULL, or for each label of a span, the tags of its first and later words */
} Ner;

/* columns.c */
void ner_name_columns(const ColumnQuestion *question, json_t *named);

/* span_rows.c */
bool ner_read_spans(const CellSource *source, json_t **cell, Error *error);
bool ner_settle_spans(Task *task, Error *error);
bool ner_has_spans(const Row *row);
const char *ner_span_tag(const Task *task, const char *label, bool begins);

/* cells.c */
bool ner_read_words(const CellSource *source, json_t **cell, Error *error);
bool ner_read_tags(const CellSource *source, json_t **cell, Error *error);
bool ner_settle(Task *task, Error *error);

/* Whether a tag names a class, unlike -100 and the empty tag that -1 becomes under --label_list. */
bool ner_tag_is_label(const char *tag);

typedef struct {
    const char *text;    /* NULL in a tokenized row, where each token is a word */
    const char *tag;     /* NULL unless it is a label */
    TextSpan place;      /* in the raw text, or in the words with a space between them */
    Span span;           /* of its tokens, among the sentence's */
    size_t target;       /* its first, among the sentence's; training leaves out untagged words */
    size_t target_count; /* 0 for a word that has no tokens */
    bool is_silent;      /* left out of the prediction files */
} Word;

/* A zeroed Sentence is empty. Reading again reuses its memory. */
typedef struct {
    json_t *texts; /* of a raw text, without the words that are only white space */
    Pieces pieces;
    Bytes places; /* TextSpan */
    Bytes list;
    const Word *words;
    size_t count;
    size_t cut_count; /* of the row's spans that begin or end inside a word */
    LabelledSpan first_cut;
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

/* entities.c. These append LabelledSpans. */
void ner_gold_entities(const Task *task, const Sentence *sentence, const Row *row, Bytes *entities);
void ner_predicted_entities(const Task *task, const Sentence *sentence, RowOutputs outputs,
                            Bytes *entities);

/* A new array, with offsets in code points. NULL without memory. */
json_t *ner_entities_as_json(const char *text, const Bytes *entities, bool has_scores);

/* scores.c */
bool ner_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error);
bool ner_examine(const Task *task, Split split, Outputs outputs, json_t *findings, Error *error);
bool ner_describe(const Task *task, RowOutputs outputs, Mistake *mistake, Error *error);
bool ner_metric_arrays(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                       Error *error);

#endif
