/* How StableHLO calls the CPU kernels of src/kernel. */
#ifndef PACKTRAIN_GRAPH_STABLEHLO_KERNEL_H
#define PACKTRAIN_GRAPH_STABLEHLO_KERNEL_H

#include "graph/node.h"

/* Writes the node and returns true, if a kernel has a part in it. */
bool stablehlo_put_kernel(Bytes *out, Tensor node);

/* Writes the node so that the compiler computes it once, and its readers get it from memory. */
void stablehlo_put_stored(Bytes *out, Tensor node);

#endif
