/* --merge_adapter without training: a stored adapter and its base become one model. */
#ifndef PACKTRAIN_RUN_MERGE_H
#define PACKTRAIN_RUN_MERGE_H

#include "task/task.h"

/* Writes it into output_dir, a tensor at a time and without devices. */
bool merge_adapter(const TaskKind *kind, const Options *options, Listener listener, Error *error);

#endif
