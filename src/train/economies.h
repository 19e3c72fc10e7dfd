/* The plans that make the same updates in less memory: with split state, micro-steps and layers
 * that are computed twice. */
#ifndef PACKTRAIN_TRAIN_ECONOMIES_H
#define PACKTRAIN_TRAIN_ECONOMIES_H

#include "plan/plan.h"

/* Appends, as Plans, `fastest` and those that its flags allow, in the order of estimated time. */
bool economies_list(const Plan *fastest, Bytes *plans, Error *error);

#endif
