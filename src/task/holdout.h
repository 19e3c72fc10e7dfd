/* The part of the training file that is evaluated on when there is no validation file. */
#ifndef PACKTRAIN_TASK_HOLDOUT_H
#define PACKTRAIN_TASK_HOLDOUT_H

#include "task/task.h"

/* Whether a training evaluates on such a part without any --do_* flag. */
bool holdout_is_assumed(const TaskKind *kind, const Options *options);

/* 0 if nothing is held out. */
double holdout_percent(const Task *task);

/* Moves those rows from the training split to the validation split. */
bool holdout_take(Task *task, Error *error);

/* Under HOLDOUT_FIRST_ROWS, says how many of `count` rows are held out, and tells the listener. */
size_t holdout_first_rows(const Task *task, size_t count);

/* For a part without examples. That is an error if the user asked for an evaluation. */
bool holdout_skip_evaluation(Task *task, Error *error);

#endif
