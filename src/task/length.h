/* The most tokens that an example may have. */
#ifndef PACKTRAIN_TASK_LENGTH_H
#define PACKTRAIN_TASK_LENGTH_H

#include "task/task.h"

/* Sets `max_length`. The setup must have its model and tokenizer. */
bool length_choose(const TaskKind *kind, TaskSetup *setup, Error *error);

#endif
