/* The lines that tell the user, before step 1, what a plan is. */
#ifndef PACKTRAIN_PLAN_DESCRIBE_H
#define PACKTRAIN_PLAN_DESCRIBE_H

#include "plan/plan.h"

/* The model, the batch, and what the flags for precision and optimizers came to. */
void describe_settings(const Plan *plan);

/* The shapes, and what is done to save memory. */
void describe_shapes(const Plan *plan);

#endif
