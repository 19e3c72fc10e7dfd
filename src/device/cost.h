/* What a compiled program takes on each device, by the compiler's own count. */
#ifndef PACKTRAIN_DEVICE_COST_H
#define PACKTRAIN_DEVICE_COST_H

#include <stdint.h>

typedef struct {
    /* In bytes. */
    int64_t arguments;
    int64_t donated; /* the part of the arguments that results take over */
    int64_t results;
    int64_t temporaries;
    int64_t code;
    int64_t peak; /* while it runs, with its arguments and its code */

    /* Each is 0 when the compiler does not tell. */
    double flops;
    double cycles;
} ProgramCost;

#endif
