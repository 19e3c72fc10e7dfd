/* What the commands do. All but the first only answer a question, and write no files. */
#ifndef PACKTRAIN_RUN_COMMANDS_H
#define PACKTRAIN_RUN_COMMANDS_H

#include "run/run.h"

/* Trains, evaluates and predicts with one model, with folds, or with several models. */
bool command_run(const TaskKind *kind, const Options *options, Caller caller, json_t *results,
                 Error *error);

/* Plans and compiles a run, for the devices or for --target, and writes what it would take.
 * It needs no weights and runs nothing. A plan that does not fit is an answer too. */
bool command_plan(const TaskKind *kind, const Options *options, Listener listener, FILE *out,
                  Error *error);

/* Shows the examples of the first data file that the options name. */
bool command_inspect(const TaskKind *kind, const Options *options, Listener listener, FILE *out,
                     Error *error);

/* The task that the options' model was fine-tuned for. */
const TaskKind *command_find_task(const Options *options, Listener listener, Error *error);

/* A new object with that task or null, and the model's model_type and labels. */
json_t *command_describe_model(const Options *options, Listener listener, Error *error);

#endif
