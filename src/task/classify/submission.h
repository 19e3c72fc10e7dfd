/* submission.csv: the predictions in the columns and row order of a competition's sample. */
#ifndef PACKTRAIN_TASK_CLASSIFY_SUBMISSION_H
#define PACKTRAIN_TASK_CLASSIFY_SUBMISSION_H

#include "task/classify/classify.h"

/* Also sets the task's hints: the sample's columns are likely those of the ids and the labels. */
Submission *submission_read(Task *task, Error *error);
void submission_free(Submission *submission);

/* Finds each row's test row and what each column wants, so that a misfit shows before training. */
bool submission_match(Submission *submission, const Classify *classify, Error *error);

bool submission_write(const Submission *submission, const Classify *classify, Outputs outputs,
                      const char *folder, Error *error);

#endif
