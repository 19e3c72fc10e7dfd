/* Scores for each label and the confusion matrix, as JSON of a bounded size. */
#ifndef PACKTRAIN_METRIC_BREAKDOWN_H
#define PACKTRAIN_METRIC_BREAKDOWN_H

#include <jansson.h>

#include "metric/classes.h"

typedef struct {
    const char *name;
    Retrieval retrieval;
    size_t support;
} LabelScore;

/* Sets "labels": in their order, and of very many only the most frequent. */
bool breakdown_set_labels(json_t *findings, const LabelScore *scores, size_t count, Error *error);

/* Indexes of classes. One past the last class stands for all that the model lacks. */
typedef struct {
    int32_t gold;
    int32_t predicted;
} Verdict;

/* Sets "confusion". `classes` is an array of names. */
bool breakdown_set_confusion(json_t *findings, const json_t *classes, const Verdict *verdicts,
                             size_t count, Error *error);

#endif
