/* The JSON files that a run leaves beside the model. */
#ifndef PACKTRAIN_CHECKPOINT_RESULT_FILES_H
#define PACKTRAIN_CHECKPOINT_RESULT_FILES_H

#include "checkpoint/progress.h"
#include "plan/plan.h"
#include "program/engine.h"

#define ALL_RESULTS_FILE "all_results.json"
#define RUN_STATS_FILE "run_stats.json"

/* Adds `values`, the split's size and the epoch to `all`. If it `writes`, they also go into
 * train_results.json or its like. */
bool results_add(const Task *task, Split split, const TrainingProgress *training, json_t *values,
                 json_t *all, bool writes, Error *error);

/* Adds what the split's file holds, if anything. */
void results_read(const Task *task, Split split, json_t *all);

bool results_write_all(const Task *task, json_t *all, Error *error);

/* For a model that is only used: tells if --max_time stopped its training. */
void results_warn_if_unfinished(const TaskSetup *setup);

double results_count_operations(const Model *model, Totals totals);

bool results_write_trainer_state(const Plan *plan, const TrainingProgress *training,
                                 const char *folder, Error *error);
bool results_write_run_stats(const Engine *engine, const Plan *plan,
                             const TrainingProgress *training, Error *error);

#endif
