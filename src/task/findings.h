/* What an evaluation shows beyond its scores, as JSON of a bounded size. */
#ifndef PACKTRAIN_TASK_FINDINGS_H
#define PACKTRAIN_TASK_FINDINGS_H

#include <jansson.h>

#include "metric/classes.h"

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

double losses_mean(const float *losses, size_t count);

/* The texts are UTF-8 of any length. */
typedef struct {
    size_t line; /* 0 if unknown */
    const char *text;
    const char *expected;
    const char *predicted;
    double loss;
} Mistake;

/* Appends to "worst". */
bool findings_add_mistake(json_t *findings, Mistake mistake, Error *error);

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
