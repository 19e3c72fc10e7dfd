/* What `packtrain plan` answers. */
#ifndef PACKTRAIN_PLAN_PRINT_H
#define PACKTRAIN_PLAN_PRINT_H

#include <stdio.h>

#include "plan/fit_memory.h"

typedef struct {
    const Fitting *fitting;
    const char *device_kind;
    const char *misfit; /* why nothing fits, or NULL */
} Forecast;

/* As text or, with --json, as an object. */
bool forecast_write(Forecast forecast, FILE *out, Error *error);

#endif
