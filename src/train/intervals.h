/* What the strategies of logging, evaluation and saving call for after an update. */
#ifndef PACKTRAIN_TRAIN_INTERVALS_H
#define PACKTRAIN_TRAIN_INTERVALS_H

#include "plan/plan.h"

bool interval_logs(const Plan *plan, size_t step);
bool interval_evaluates(const Plan *plan, size_t step);
bool interval_saves(const Plan *plan, size_t step, bool is_last);

#endif
