/* What an evaluation shows beyond its scores, as JSON of a bounded size. */
#ifndef PACKTRAIN_TASK_FINDINGS_H
#define PACKTRAIN_TASK_FINDINGS_H

#include "metric/classes.h"
#include "task/task.h"

/* Adds "worst", and what else the task can say, such as "labels" and "confusion". */
bool findings_examine(const Task *task, Split split, Outputs outputs, json_t *findings,
                      Error *error);

/* A new string of at most `limit` bytes and an ellipsis, which ends between two characters. */
json_t *text_excerpt(const char *text, size_t limit);

enum { MOST_WORST = 20 };

typedef struct {
    size_t index;
    double loss;
} Ranked;

/* The highest losses so far, highest first. A zeroed Ranking is empty. */
typedef struct {
    Ranked at[MOST_WORST];
    size_t count;
} Ranking;

void ranking_offer(Ranking *ranking, size_t index, double loss);

/* Appends to "worst", and frees the mistake's texts. `line` is 0 if unknown. */
bool findings_add_mistake(json_t *findings, size_t line, Mistake *mistake, double loss,
                          Error *error);

typedef struct {
    const char *name;
    Retrieval retrieval;
    size_t support;
} LabelScore;

/* Sets "labels": in their order, and of very many only the most frequent. */
bool findings_set_labels(json_t *findings, const LabelScore *scores, size_t count, Error *error);

/* Indexes of classes. One past the last class stands for all that the model lacks. */
typedef struct {
    int32_t gold;
    int32_t predicted;
} Verdict;

/* Sets "confusion". `classes` is an array of names. */
bool findings_set_confusion(json_t *findings, const json_t *classes, const Verdict *verdicts,
                            size_t count, Error *error);

#endif
