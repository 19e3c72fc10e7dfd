/* What `packtrain plan` answers. */
#ifndef PACKTRAIN_PLAN_PRINT_H
#define PACKTRAIN_PLAN_PRINT_H

#include <stdio.h>

#include "plan/fit_memory.h"

typedef struct {
    const MemoryFit *fit;
    const char *device_kind;
    const char *failure; /* why nothing fits, or NULL */
} PlanSummary;

/* As text or, with --json, as an object. */
bool plan_print(PlanSummary summary, FILE *out, Error *error);

#endif
