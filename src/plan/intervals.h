/* After which updates a run logs, evaluates and saves. */
#ifndef PACKTRAIN_PLAN_INTERVALS_H
#define PACKTRAIN_PLAN_INTERVALS_H

#include "plan/plan.h"

bool interval_logs(const Plan *plan, size_t step);
bool interval_evaluates(const Plan *plan, size_t step);
bool interval_saves(const Plan *plan, size_t step, bool is_last);

/* In updates; 0 for INTERVAL_NEVER. */
size_t interval_length(const Plan *plan, Interval interval);

#endif
