/* Embeddings. A row is a group of examples: its text, its second text, and then its negatives. Each
 * has one target, whose label is the split's first example with the same text. */
#ifndef PACKTRAIN_TASK_EMBED_EMBED_H
#define PACKTRAIN_TASK_EMBED_EMBED_H

#include "data/batch/groups.h"
#include "task/task.h"

enum { EMBED_TEXT, EMBED_PAIR, EMBED_NEGATIVES, EMBED_SCORE };

/* An example's outputs are its vector and then these, which embed_compare sets in a row's first. */
enum { EXTRA_WRONG_AHEAD, EXTRA_BEST_WRONG, EXTRA_COUNT };

typedef struct {
    const char *text;     /* "" for none */
    size_t pooling_start; /* the tokens that it takes, if the pooling skips them */
} Prompt;

typedef struct {
    Task task;
    json_t *prompts; /* by name: the model's, and those of --prompts */
    Prompt prompt_of[SPLIT_COUNT][EMBED_SCORE];
    bool is_scored[SPLIT_COUNT]; /* its pairs have scores; else each second text is a right one */
    Groups groups[SPLIT_COUNT];
    Bytes text_hashes; /* uint64_t, of the split that is being encoded */
} Embed;

/* columns.c */
extern const ColumnRole EMBED_ROLES[];
void embed_name_columns(const ColumnQuestion *question, json_t *named);
bool embed_choose_columns(ColumnSearch *search, Error *error);

/* rows.c */
bool embed_read(Task *task, Split split, size_t limit, Error *error);
bool embed_settle(Task *task, Error *error);
bool embed_is_whole_pair(const Row *row);

/* prompts.c */
bool embed_gather_prompts(Embed *embed, Error *error);
bool embed_choose_prompts(Embed *embed, Split split, Error *error); /* for the task's columns */

/* losses.c */
Objective embed_objective(const Task *task, Tensor vectors, Truth truth);
Tensor embed_joint_loss(const Task *task, Tensor vectors, JointTruth truth);

/* compare.c */
size_t embed_width(const Task *task);
double embed_cosine(const Task *task, const float *outputs, size_t a, size_t b); /* of examples */
bool embed_compare(const Task *task, Split split, float *outputs, float *losses, Error *error);

/* results.c */
bool embed_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error);
bool embed_examine(const Task *task, Split split, Outputs outputs, json_t *findings, Error *error);
bool embed_metric_arrays(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                         Error *error);
json_t *embed_predict(const Task *task, RowOutputs outputs, Error *error);

static inline size_t embed_text_count(const Row *row) {
    return (row->cells[EMBED_PAIR] ? 2 : 1) + json_array_size(row->cells[EMBED_NEGATIVES]);
}

static inline const json_t *embed_text(const Row *row, size_t index) {
    return index < EMBED_NEGATIVES
               ? row->cells[index]
               : json_array_get(row->cells[EMBED_NEGATIVES], index - EMBED_NEGATIVES);
}

static inline Target *embed_target(const Task *task, Split split, size_t example) {
    return examples_at(&task->examples[split], example).targets;
}

#endif
