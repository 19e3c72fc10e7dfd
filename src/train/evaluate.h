#ifndef PACKTRAIN_TRAIN_EVALUATE_H
#define PACKTRAIN_TRAIN_EVALUATE_H

#include "program/engine.h"
#include "program/hosts.h"
#include "train/split_outputs.h"

typedef struct {
    const char *split; /* the prefix that the scores will get */
    const MetricArrays *arrays;
    const json_t *labels; /* their names, or NULL */
} MetricInput;

/* A zeroed CustomMetric is none. */
typedef struct {
    bool (*compute)(void *context, MetricInput input, json_t *scores, Error *error);
    void *context;
} CustomMetric;

/* What all evaluations of a run share. Set these and zero the rest. */
typedef struct {
    const Task *task;
    Engine *engine;
    Hosts *hosts; /* NULL if one host scores alone */
    CustomMetric metric;
    bool gives_only_loss;
    bool examines;     /* there is a report to show the findings in */
    FILE *predictions; /* NULL, or what gets the lines of predictions.jsonl */

    json_t *findings;    /* of the newest evaluation with labels, or NULL */
    SplitOutputs newest; /* kept only if the task's outputs are averaged */
    double seconds;      /* of all evaluations */
    bool metric_has_failed;
    bool was_constant; /* the newest validation predictions were all the same */
} Evaluator;

/* Runs the model, as it was after update `step`, once on each example of a split. Returns a new
 * object with the loss, the scores and the speed, under keys such as "eval_loss". With a folder,
 * also writes the predictions. */
json_t *evaluate_split(Evaluator *evaluator, Split split, size_t step, const char *folder,
                       Error *error);

/* Its first half, which replaces `outputs`, and its second, which takes the evaluator's `newest`.
 */
bool evaluate_outputs(Engine *engine, const Task *task, Split split, SplitOutputs *outputs,
                      Error *error);
json_t *evaluator_score(Evaluator *evaluator, Split split, size_t step, const char *folder,
                        Error *error);

/* Scores `newest` into `results`. With a folder, also writes the split's results and test
 * predictions. */
bool evaluator_add_results(Evaluator *evaluator, Split split, const char *folder, json_t *results,
                           Error *error);

void evaluator_free(Evaluator *evaluator);

#endif
