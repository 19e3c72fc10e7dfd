/* What the work of a plan costs, roughly. The figures only rank layouts, and are in slots: units of
 * what training on one more token costs outside attention. */
#ifndef PACKTRAIN_PLAN_TIME_MODEL_H
#define PACKTRAIN_PLAN_TIME_MODEL_H

#include "plan/plan.h"

/* For the plan's model and devices, with `batch` examples on each. */
LayoutRequest time_model_request(const Plan *plan, size_t batch);

/* The beams to decode at once, so that reading the weights pays. */
size_t time_model_beams(const Plan *plan);

/* Of generating for these sources in this layout, without compiling. */
double time_model_generation(const Plan *plan, GenerationLayout layout, Sources sources);

#endif
