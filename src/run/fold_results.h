/* The results of all folds together, from the outputs that each has stored. */
#ifndef PACKTRAIN_RUN_FOLD_RESULTS_H
#define PACKTRAIN_RUN_FOLD_RESULTS_H

#include "run/output_dir.h"
#include "train/evaluate.h"

/* Writes the out-of-fold predictions, the mean on the test file, and their scores, which `results`
 * gets too. The evaluator's task has ALL_FOLDS, and `each` lists the folds' own results. */
bool fold_results_write(OutputDir *output, Evaluator *evaluator, const json_t *each,
                        json_t *results, Error *error);

#endif
