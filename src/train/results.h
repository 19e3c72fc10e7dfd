/* The JSON files that a run leaves beside the model. */
#ifndef PACKTRAIN_TRAIN_RESULTS_H
#define PACKTRAIN_TRAIN_RESULTS_H

#include "train/engine.h"
#include "train/plan.h"
#include "train/training.h"

/* Adds `values`, the split's size and the epoch to `all`. If it `writes`, they also go into
 * train_results.json or its like, and into all_results.json. */
bool results_add(const Task *task, Split split, const Training *training, json_t *values,
                 json_t *all, bool writes, Error *error);

/* Adds what all_results.json holds, if anything. */
void results_recall(const Task *task, json_t *all);

/* Removes the scores of a model that training has just replaced. */
void results_forget_scores(const Task *task);

double results_count_operations(const Model *model, Totals totals);

bool results_write_trainer_state(const Plan *plan, const Training *training, const char *folder,
                                 Error *error);
bool results_write_run_stats(const Engine *engine, const Plan *plan, const Training *training,
                             Error *error);

#endif
