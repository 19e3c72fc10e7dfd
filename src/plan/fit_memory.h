/* The memory plan: changes a plan until it fits the devices, but never its updates. Estimates come
 * first, as a TPU takes a minute to compile, and then the compiler's own count decides. */
#ifndef PACKTRAIN_PLAN_FIT_MEMORY_H
#define PACKTRAIN_PLAN_FIT_MEMORY_H

#include "device/topology.h"
#include "plan/plan.h"
#include "program/engine.h"

typedef struct {
    /* Set these and zero the rest. */
    Plan *plan;
    int64_t limit;            /* bytes on each device */
    const Topology *topology; /* or else: */
    Engine *engine;           /* which ends up with the plan's spec and programs */

    ProgramCost costs[PROGRAM_COUNT]; /* with a peak of 0 until the program is measured */
    ProgramKind fullest;              /* the program that plan->peak is that of */
    bool is_counted; /* plan->peak is the compiler's count, and not just the state's size */

    /* Private. */
    Bytes plans;
    size_t chosen;
    size_t refusals;
    bool is_last_resort;
    double correction; /* of memory_estimate_activations, from the compiler's answers */
} MemoryFit;

/* The limit for devices with so much memory each, or with 0 for an unknown amount. */
int64_t fit_memory_limit(const PlanSettings *settings, Hardware hardware, int64_t device_memory);

/* If nothing fits, each of these fails with ERROR_FULL, and says by how much and what to try. */
bool fit_memory_by_estimate(MemoryFit *fit, Error *error);
bool fit_memory_by_compiling(MemoryFit *fit, Error *error);

void fit_memory_free(MemoryFit *fit);

#endif
