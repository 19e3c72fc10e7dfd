/* A data set's second validation and test splits, such as the mismatched ones of MNLI. */
#ifndef PACKTRAIN_RUN_OTHER_SPLITS_H
#define PACKTRAIN_RUN_OTHER_SPLITS_H

#include "run/run.h"

typedef struct {
    const char *validation_file; /* or NULL, like the next */
    const char *test_file;
    const char *folder; /* in output_dir, for their results and predictions */
    const char *suffix; /* of their scores' names */
} OtherSplits;

/* After the run that had these options and gave these results: does to the other splits what it did
 * to its own, and adds their scores to `results` and to all_results.json. */
bool other_splits_score(const TaskKind *kind, const Options *options, OtherSplits splits,
                        Caller caller, json_t *results, Error *error);

#endif
