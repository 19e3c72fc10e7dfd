/* submission.csv: the predictions in the columns and row order of a competition's sample. */
#ifndef PACKTRAIN_TASK_CLASSIFY_SUBMISSION_H
#define PACKTRAIN_TASK_CLASSIFY_SUBMISSION_H

#include "task/classify/classify.h"

Submission *submission_read(const TaskSetup *setup, Error *error);
void submission_free(Submission *submission);

/* NULL for a sample that has only answers. */
const char *submission_id_column(const Submission *submission);

/* Finds each row's test row and what each column wants, so that a misfit shows before training. */
bool submission_match(Submission *submission, const Classify *classify, Error *error);

/* `predictions` are the rows of predictions.jsonl. */
bool submission_write(const Submission *submission, const Classify *classify,
                      const json_t *predictions, const char *folder, Error *error);

#endif
