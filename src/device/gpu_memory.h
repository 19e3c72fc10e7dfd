/* How much of each GPU's memory a run takes. */
#ifndef PACKTRAIN_DEVICE_GPU_MEMORY_H
#define PACKTRAIN_DEVICE_GPU_MEMORY_H

#include <stdint.h>

#include "base/error.h"

typedef struct {
    float fraction;    /* of the total, as the plugin wants it, whatever other processes hold */
    int64_t limit;     /* the bytes of that on the smallest GPU; 0 if the driver cannot tell */
    bool preallocates; /* or takes them as it needs them */
} GpuMemory;

/* For the first `count` GPUs, or all with 0. Follows JAX's variables, within what is free. */
bool gpu_memory_choose(int count, GpuMemory *memory, Error *error);

#endif
