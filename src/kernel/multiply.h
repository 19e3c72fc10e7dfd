/* Private to src/kernel: a product of two matrices on one thread. */
#ifndef PACKTRAIN_KERNEL_MULTIPLY_H
#define PACKTRAIN_KERNEL_MULTIPLY_H

#include "kernel/tiles.h"

enum { MULTIPLY_SCRATCH_BYTES = 5 << 18 };

typedef struct {
    float *data;
    size_t row_stride, column_stride;
    bool adds; /* to what is there */
} Target;

/* How many columns of B fit the cache at once. */
size_t multiply_width(DType compute, size_t depth);

/* c[i, j] is line i of `a` times line j of `b`. Call it between the tiling's begin and end. */
void multiply(const Tiling *tiling, Block a, Block b, Target c, void *scratch);

#endif
