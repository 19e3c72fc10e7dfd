/* Tasks on small files, without devices. */
#ifndef PACKTRAIN_TESTS_TASK_TASKS_H
#define PACKTRAIN_TESTS_TASK_TASKS_H

#include "support/support.h"
#include "task/task.h"

/* A new array of the rows that inspect shows without a model, or NULL after an input error. The
 * flags end with NULL. Notes and warnings are appended to `notes`. */
json_t *inspect_rows(const TaskKind *kind, const char *const *flags, Bytes *notes, Error *error);

/* Fails unless the value is equal to the JSON text, which has ' for ". */
void check_json(const json_t *value, const char *expected);

#endif
