/* Evaluates and predicts with the mean of several models, of which one at a time is on the devices.
 */
#ifndef PACKTRAIN_RUN_ENSEMBLE_H
#define PACKTRAIN_RUN_ENSEMBLE_H

#include "run/run.h"

/* As run_model, for the models of model_list. */
bool run_ensemble(const TaskKind *kind, const Options *options, Caller caller, json_t *results,
                  Error *error);

#endif
