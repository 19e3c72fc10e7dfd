/* What a run does before it compiles: reads its inputs, settles where it starts, plans, and loads
 * the weights. */
#ifndef PACKTRAIN_TRAIN_STARTUP_H
#define PACKTRAIN_TRAIN_STARTUP_H

#include "train/course.h"

/* A run that is finished gets no plan and no weights. */
bool startup_prepare(Run *run, const TaskKind *kind, Error *error);

#endif
