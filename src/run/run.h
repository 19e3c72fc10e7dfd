/* A whole run of one model, from flags to files. The options must have passed options_check. */
#ifndef PACKTRAIN_RUN_RUN_H
#define PACKTRAIN_RUN_RUN_H

#include "base/stop.h"
#include "run/prepare.h"
#include "train/evaluate.h"

/* The caller's ways to follow and steer a run. */
typedef struct {
    Listener listener;
    Stop *stop;
    CustomMetric metric;
} Caller;

/* What makes a run one of several folds. */
typedef struct {
    size_t index;
    Shared shared;
    ProgramStats *stats; /* gets the run's times added */
    double deadline;     /* on clock_seconds */
    bool (*before_training)(void *context, Error *error);
    void *context;
    bool is_interrupted; /* set by the run */
} FoldRun;

/* Trains, evaluates and predicts, and adds what all_results.json gets to `results`.
 * Every input is checked before anything is compiled or output_dir is changed. `fold` may be NULL.
 */
bool run_model(const TaskKind *kind, const Options *options, Caller caller, FoldRun *fold,
               json_t *results, Error *error);

#endif
