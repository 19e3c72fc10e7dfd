/* The memory that a plan takes on each device, in bytes, as far as it is known without compiling.
 */
#ifndef PACKTRAIN_PLAN_MEMORY_ESTIMATE_H
#define PACKTRAIN_PLAN_MEMORY_ESTIMATE_H

#include "plan/plan.h"

/* Of a group of state while a program runs, whether it uses it or not. */
int64_t memory_estimate_held(const Plan *plan, ProgramKind kind, StateGroup group);

/* All groups together. No plan can do with less. */
int64_t memory_estimate_state(const Plan *plan, ProgramKind kind);

/* An estimate of what the largest training program needs beside them. */
int64_t memory_estimate_activations(const Plan *plan);

/* Appends what the `peak` of a program is made of. */
void memory_estimate_describe(const Plan *plan, ProgramKind kind, int64_t peak, Bytes *text);

/* Appends sentences about the flags that would lower a plan's memory. */
void memory_estimate_advise(const Plan *plan, ProgramKind kind, Bytes *text);

#endif
