/* What a run does before it compiles: reads its inputs, settles where it starts, plans, and loads
 * the weights. */
#ifndef PACKTRAIN_RUN_STARTUP_H
#define PACKTRAIN_RUN_STARTUP_H

#include "run/train_and_save.h"

/* A run that is finished gets no plan and no weights. */
bool startup_prepare(Run *run, const TaskKind *kind, Error *error);

#endif
