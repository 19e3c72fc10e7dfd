/* Private to src/kernel: any lettered product as a batch of matrix products C = A B. */
#ifndef PACKTRAIN_KERNEL_PRODUCT_AXES_H
#define PACKTRAIN_KERNEL_PRODUCT_AXES_H

#include "kernel/kernel.h"

enum { MATRIX_A, MATRIX_B, MATRIX_C, MATRIX_COUNT };

typedef struct {
    size_t size;
    size_t strides[MATRIX_COUNT]; /* in values; 0 for an array without this axis */
} Axis;

typedef struct {
    size_t count;
    Axis at[2 * MAX_RANK];
} Axes;

typedef struct {
    KernelArray arrays[MATRIX_COUNT]; /* the operands may have changed places */
    DType compute;
    Axis rows, columns, depth;
    Axes batch;  /* each place along these has a C of its own */
    Axes summed; /* and the products along these add up in one C */
} ProductAxes;

ProductAxes product_axes(const KernelCall *call);

size_t axes_places(const Axes *axes);
size_t axes_offset(const Axes *axes, size_t place, int matrix);

#endif
