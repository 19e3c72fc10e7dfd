/* A whole run, from flags to files. The options must have passed options_check. */
#ifndef PACKTRAIN_RUN_RUN_H
#define PACKTRAIN_RUN_RUN_H

#include "base/stop.h"
#include "train/evaluate.h"

/* The caller's ways to follow and steer a run. */
typedef struct {
    Listener listener;
    Stop *stop;
    CustomMetric metric;
} Caller;

/* Trains, evaluates and predicts, and adds what all_results.json gets to `results`.
 * Every input is checked before anything is compiled or output_dir is changed. */
bool run_task(const TaskKind *kind, const Options *options, Caller caller, json_t *results,
              Error *error);

#endif
