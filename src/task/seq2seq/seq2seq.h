/* Text to text with T5: what the task's files share. */
#ifndef PACKTRAIN_TASK_SEQ2SEQ_SEQ2SEQ_H
#define PACKTRAIN_TASK_SEQ2SEQ_SEQ2SEQ_H

#include "task/pretokenized.h"
#include "task/rows.h"

enum { LONGEST_TEXT = 16384, MOST_BEAMS = 64 }; /* as the flags allow */

/* Of a row's source and target; either may be NULL. */
typedef struct {
    const char *source;
    const char *target;
} PairNames;

typedef struct {
    Task task;
    Arena strings;

    /* From the flags or, failing those, from the run that saved the model. */
    const char *prefix;
    PairNames languages;
    PairNames known_columns;            /* once there is a file, those of the first */
    size_t target_lengths[SPLIT_COUNT]; /* with the end token */
    bool recalls_lengths;

    int32_t unknown_token;     /* or -1 */
    json_t *generation_config; /* the keys to carry over to a saved model */
    Examples examples[SPLIT_COUNT];
    Bytes lines[SPLIT_COUNT];        /* size_t, for each example */
    json_t *references[SPLIT_COUNT]; /* a list of texts for each example; not kept for training */
    json_t *ids;                     /* of the test rows: from record_id, or null */
} Seq2Seq;

/* A row. It is borrowed for the time of a visit. */
typedef struct {
    const char *path;
    size_t line;
    const char *source; /* without the prefix */
    json_t *targets;    /* a list of those that are not empty */
    json_t *id;         /* NULL except in a test file's records */
    /* In a tokenized row these take the place of the texts. They are not yet cut. */
    const Framed *source_ids;
    const Framed *target_ids;
} TextPair;

typedef struct {
    bool (*visit)(void *context, TextPair pair, Error *error);
    void *context;
} PairVisitor;

/* Rows with an empty side are reported, and left out unless the split is predicted. */
bool seq2seq_visit_pairs(Seq2Seq *seq2seq, Split split, PairVisitor visitor, Error *error);

/* Fills in the prefix, languages, known columns and lengths. There need not be a model. */
bool seq2seq_recall_settings(Seq2Seq *seq2seq, Error *error);
bool seq2seq_store_settings(const Seq2Seq *seq2seq, Error *error); /* in the model's config */

bool seq2seq_choose_search(Seq2Seq *seq2seq, Error *error);
bool seq2seq_save_search(const Task *task, const char *folder, Error *error);

/* A new string, without white space at its ends. */
json_t *seq2seq_decode(const Task *task, Example tokens, bool tidy, Error *error);

bool seq2seq_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error);
bool seq2seq_examine(const Task *task, Split split, Outputs outputs, json_t *findings,
                     Error *error);
bool seq2seq_lay_out(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                     Error *error);
bool seq2seq_write_predictions(const Task *task, Outputs outputs, const char *folder, Error *error);

#endif
