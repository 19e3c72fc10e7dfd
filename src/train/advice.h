/* What to tell the user about the optimizer's settings. */
#ifndef PACKTRAIN_TRAIN_ADVICE_H
#define PACKTRAIN_TRAIN_ADVICE_H

#include "train/updates.h"

/* Reports rates that are zero, or far too low for the optimizer. */
void advice_before_training(const Plan *plan);

/* Appends the likely reasons why a run has stalled, and the flags to try. */
void advice_on_stall(const Plan *plan, Totals totals, Bytes *text);

#endif
