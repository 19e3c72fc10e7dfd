/* Which of packtrain's own CPU kernels a processor can run. Each set includes those before it. */
#ifndef PACKTRAIN_KERNEL_INSTRUCTIONS_H
#define PACKTRAIN_KERNEL_INSTRUCTIONS_H

#include "base/error.h"
#include "base/shape.h"

typedef enum {
    INSTRUCTIONS_NONE, /* XLA compiles everything */
    INSTRUCTIONS_AVX512,
    INSTRUCTIONS_AVX512_BF16,
    INSTRUCTIONS_AMX,
    INSTRUCTIONS_COUNT,
} Instructions;

/* The best that this process may use, but at most what PACKTRAIN_CPU_KERNELS names. */
bool instructions_choose(Instructions *chosen, Error *error);

bool instructions_compute_in(Instructions instructions, DType dtype);

#endif
