/* The places of values in their order. */
#ifndef PACKTRAIN_METRIC_RANKS_H
#define PACKTRAIN_METRIC_RANKS_H

#include <stddef.h>

#include "base/error.h"

/* The ranks, from 1, of `count` values that lie `stride` apart; count is above 0. Equal values
 * share the mean of their ranks, and one NAN makes all ranks NAN. The caller frees the result. */
double *ranks_of(const double *values, size_t count, size_t stride, Error *error);

#endif
