/* What `packtrain plan` answers. */
#ifndef PACKTRAIN_TRAIN_FORECAST_H
#define PACKTRAIN_TRAIN_FORECAST_H

#include <stdio.h>

#include "train/fitting.h"

typedef struct {
    const Fitting *fitting;
    const char *device_kind;
    const char *misfit; /* why nothing fits, or NULL */
} Forecast;

/* As text or, with --json, as an object. */
bool forecast_write(Forecast forecast, FILE *out, Error *error);

#endif
