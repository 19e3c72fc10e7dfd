/* The lines that tell the user, before step 1, what a plan is. */
#ifndef PACKTRAIN_PLAN_DESCRIBE_H
#define PACKTRAIN_PLAN_DESCRIBE_H

#include "plan/plan.h"

/* The model, the batch, and what the flags for precision and optimizers came to. */
void describe_settings(const Plan *plan);

/* The shapes, and what is done to save memory. */
void describe_shapes(const Plan *plan);

/* The shape for outliers in training or in evaluation, as a new object; NULL if there is none. */
json_t *describe_long_shape(const Plan *plan, bool of_training);

#endif
