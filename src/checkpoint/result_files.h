/* The JSON files that a run leaves beside the model. */
#ifndef PACKTRAIN_CHECKPOINT_RESULT_FILES_H
#define PACKTRAIN_CHECKPOINT_RESULT_FILES_H

#include "checkpoint/progress.h"
#include "plan/plan.h"
#include "program/engine.h"

#define ALL_RESULTS_FILE "all_results.json"
#define RUN_STATS_FILE "run_stats.json"

typedef struct {
    const char *split; /* its name, such as "eval" */
    size_t samples;
    double epoch; /* 0 if nothing was trained */
    json_t *values;
} SplitResults;

/* Adds the results to `all`. With a folder, they also go into a file such as eval_results.json. */
bool results_add(SplitResults results, json_t *all, const char *folder, Error *error);

/* Adds what the split's file holds, if anything. */
void results_read(const char *folder, const char *split, json_t *all);

bool results_write_all(const char *folder, json_t *all, Error *error);

/* For a model that is not trained further: warns if --max_time stopped its training. */
void results_warn_if_unfinished(const Repo *repo, const Model *model, Listener listener);

double results_count_operations(const Model *model, Totals totals);

/* Into `folder`, which is output_dir or a checkpoint in it. */
bool results_write_trainer_state(const Plan *plan, const TrainingProgress *training,
                                 const char *output_dir, const char *folder, Error *error);
bool results_write_run_stats(const Engine *engine, const Plan *plan,
                             const TrainingProgress *training, const char *folder, Error *error);

#endif
