/* Tells of optimizer flags that were given, but have no effect on this plan. */
#ifndef PACKTRAIN_RUN_UNUSED_FLAGS_H
#define PACKTRAIN_RUN_UNUSED_FLAGS_H

#include "plan/plan.h"
#include "task/setup.h"

void unused_flags_report(const TaskSetup *setup, const Plan *plan);

#endif
