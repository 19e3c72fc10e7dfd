/* What `packtrain plan` answers. */
#ifndef PACKTRAIN_PLAN_PRINT_H
#define PACKTRAIN_PLAN_PRINT_H

#include <stdio.h>

#include "plan/fit_memory.h"

typedef struct {
    const char *name; /* NULL if the run does not use the split */
    size_t samples;
    size_t cut_examples;
} SplitSummary;

typedef struct {
    const MemoryFit *fit;
    const char *device_kind;
    const char *failure; /* why nothing fits, or NULL */
    const SplitSummary *splits;
    size_t split_count;
} PlanSummary;

bool plan_print(PlanSummary summary, bool as_json, FILE *out, Error *error);

#endif
