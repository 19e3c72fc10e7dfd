/* Finds the columns of a file for a task's roles. A role's column comes from a flag, else from the
 * file before or the saved model, else from a known name, else from being the only one that could
 * have the role. Where two readings remain, it is an error that gives the flags for each. */
#ifndef PACKTRAIN_TASK_COLUMNS_H
#define PACKTRAIN_TASK_COLUMNS_H

#include "task/roles.h"
#include "task/survey.h"

typedef struct {
    const Task *task;
    Split split;
    const Survey *survey;
    const Record *first;  /* for messages */
    const json_t *before; /* the columns of the file before, or NULL */
    Listener listener;
} ColumnQuestion;

/* A new array of the names that the flags, the file before, the model and the task's hints give. */
json_t *columns_expected(const Task *task, Split split);

/* A new object. `id` becomes the survey's name of the column that predictions copy, or NULL. */
json_t *columns_find(ColumnQuestion question, const char **id, Error *error);

#endif
