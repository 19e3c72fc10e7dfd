/* Chooses the layout in which text is generated, and a second one for outliers if that pays. */
#ifndef PACKTRAIN_PLAN_GENERATION_H
#define PACKTRAIN_PLAN_GENERATION_H

#include "plan/plan.h"

/* Sets the plan's sources and their layouts. */
bool generation_choose(Plan *plan, Error *error);

/* Makes a layout again, with at most so many cache slots on a device, but with one at least. */
void generation_limit(Plan *plan, LayoutKind kind, size_t cache_slots);

#endif
