/* A run with folds: an ordinary run for each, on the same devices and with the same programs. */
#ifndef PACKTRAIN_RUN_FOLDS_H
#define PACKTRAIN_RUN_FOLDS_H

#include "run/run.h"

/* As run_model. The results are those of all folds together. */
bool run_folds(const TaskKind *kind, const Options *options, Caller caller, json_t *results,
               Error *error);

#endif
