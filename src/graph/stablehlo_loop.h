/* How StableHLO spells the three nodes of a loop, for stablehlo_operation.c only. */
#ifndef PACKTRAIN_GRAPH_STABLEHLO_LOOP_H
#define PACKTRAIN_GRAPH_STABLEHLO_LOOP_H

#include "graph/node.h"

/* The start opens the region of the body, and the end closes it. */
void stablehlo_put_loop_start(Bytes *out, Tensor start);
void stablehlo_put_loop_end(Bytes *out, Tensor end);
void stablehlo_put_loop_value(Bytes *out, Tensor value);

#endif
