/* What Trainer gives to compute_metrics. */
#ifndef PACKTRAIN_METRIC_ARRAYS_H
#define PACKTRAIN_METRIC_ARRAYS_H

#include "base/error.h"
#include "base/shape.h"

/* Stands for a label that is missing or not scored, and pads the arrays of a metric. */
enum { IGNORE_INDEX = -100 };

typedef struct {
    Shape shape; /* f32 or i32 */
    void *data;  /* row-major, from malloc */
} HostArray;

/* Both have a row for each example. */
typedef struct {
    HostArray predictions;
    HostArray label_ids;
} MetricArrays;

/* Allocates an array that is all IGNORE_INDEX, and returns its data. */
void *host_array_pad(HostArray *array, DType dtype, Dims dims, Error *error);
void metric_arrays_free(MetricArrays *arrays);

#endif
