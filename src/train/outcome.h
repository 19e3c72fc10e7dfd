/* The verdict on a run's updates, once they are all made. */
#ifndef PACKTRAIN_TRAIN_OUTCOME_H
#define PACKTRAIN_TRAIN_OUTCOME_H

#include "train/updates.h"

/* Fails if the model is not worth saving, and otherwise tells of the updates that were skipped. */
bool outcome_check(const Updater *updater, Error *error);

#endif
