/* Whole commands, from flags to files. The options must have passed options_check. */
#ifndef PACKTRAIN_TRAIN_RUN_H
#define PACKTRAIN_TRAIN_RUN_H

#include "base/stop.h"
#include "task/task.h"

/* Trains, evaluates and predicts, and adds what all_results.json gets to `results`.
 * Every input is checked before anything is compiled or output_dir is changed. */
bool run_task(const TaskKind *kind, const Options *options, Listener listener, Stop *stop,
              json_t *results, Error *error);

/* Plans and compiles that run, for the devices or for --target, and writes what it would take.
 * It needs no weights and runs nothing. A plan that does not fit is an answer too. */
bool run_plan(const TaskKind *kind, const Options *options, Listener listener, FILE *out,
              Error *error);

/* Shows the examples of the first data file that the options name. */
bool run_inspection(const TaskKind *kind, const Options *options, Listener listener, FILE *out,
                    Error *error);

/* The task that the options' model was fine-tuned for. */
const TaskKind *run_find_task(const Options *options, Listener listener, Error *error);

#endif
