/* Scores that the program which embeds the library computes. */
#ifndef PACKTRAIN_TRAIN_OWN_METRIC_H
#define PACKTRAIN_TRAIN_OWN_METRIC_H

#include "program/hosts.h"
#include "task/task.h"

typedef struct {
    const char *split; /* the prefix that the scores will get */
    const MetricArrays *arrays;
    const json_t *labels; /* their names, or NULL */
} MetricInput;

/* A zeroed OwnMetric is none. */
typedef struct {
    bool (*compute)(void *context, MetricInput input, json_t *scores, Error *error);
    void *context;
} OwnMetric;

/* Adds the metric's scores to `scores`. If it fails or differs on one host, it fails on all. */
bool own_metric_score(OwnMetric metric, Hosts *hosts, const Task *task, Split split,
                      Outputs outputs, json_t *scores, Error *error);

#endif
