/* Text to text: what the task's files share. */
#ifndef PACKTRAIN_TASK_SEQ2SEQ_SEQ2SEQ_H
#define PACKTRAIN_TASK_SEQ2SEQ_SEQ2SEQ_H

#include "task/search.h"

/* A row's cells: a text, and a list of those of its targets that are not empty. In a tokenized row
 * the list has the one target's ids. */
enum { SEQ2SEQ_SOURCE = ROLE_INPUT, SEQ2SEQ_TARGETS };

/* Of a row's source and target; either may be NULL. */
typedef struct {
    const char *source;
    const char *target;
} PairNames;

typedef struct {
    Task task;

    /* From the flags or, failing those, from the run that saved the model. */
    const char *prefix;
    PairNames languages;
    size_t target_lengths[SPLIT_COUNT]; /* with the end token */
    bool recalls_lengths;

    int32_t unknown_token; /* or -1 */
} Seq2Seq;

/* rows.c */
extern const ColumnRole SEQ2SEQ_ROLES[];
void seq2seq_name_columns(const ColumnQuestion *question, json_t *named);
bool seq2seq_read(Task *task, Split split, size_t limit, Error *error);

/* Rows with an empty side are reported, and left out unless the split is predicted. */
bool seq2seq_drop_empty(Task *task, Split split, Error *error);

/* settings.c. Fills in the prefix, languages and lengths. There need not be a model. */
bool seq2seq_recall_settings(Seq2Seq *seq2seq, Error *error);

/* Raises the default length of a target to that of the rows' longest. */
bool seq2seq_fit_lengths(Seq2Seq *seq2seq, Error *error);
bool seq2seq_store_settings(Seq2Seq *seq2seq, Error *error);

/* One of the row's targets as tokens, cut at `limit`. A row without any gives none. */
bool seq2seq_frame_target(const Task *task, const Row *row, size_t index, size_t limit,
                          Framed *framed, Error *error);

/* results.c. A new string, without white space at its ends. */
json_t *seq2seq_decode(const Task *task, Example tokens, bool tidy, Error *error);

bool seq2seq_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error);
json_t *seq2seq_predict(const Task *task, RowOutputs outputs, Error *error);
bool seq2seq_write_script_line(const Task *task, size_t index, RowOutputs outputs,
                               const json_t *prediction, FILE *out, Error *error);

/* findings.c */
bool seq2seq_describe(const Task *task, RowOutputs outputs, Mistake *mistake, Error *error);
bool seq2seq_metric_arrays(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                           Error *error);

#endif
