/* Cross-validation: which fold each row of the training file is evaluated in. */
#ifndef PACKTRAIN_TASK_FOLDS_H
#define PACKTRAIN_TASK_FOLDS_H

#include "task/task.h"

enum { MOST_FOLDS = 50 };

/* Whether the flags ask for folds. They count only where something is trained. */
bool folds_are_asked(const Options *options);

/* The name of the column that has a row's fold or group, or NULL. */
const char *folds_column(const TaskSetup *setup);

/* Sets each training row's `fold` and the task's `fold_count`. Then moves the rows of the setup's
 * fold, also those without a label, to the validation split. */
bool folds_take(Task *task, Error *error);

#endif
