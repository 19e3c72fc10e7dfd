/* For a model that predicts again and again: shapes that later inputs are likely to fit too. */
#ifndef PACKTRAIN_PLAN_ROUND_SHAPES_H
#define PACKTRAIN_PLAN_ROUND_SHAPES_H

#include "plan/plan.h"

/* Replaces the layouts of evaluation and generation by some of a short series, if the work then
 * still takes less time than compiling would. A large input keeps the layouts made for it. */
void round_shapes(Plan *plan);

#endif
