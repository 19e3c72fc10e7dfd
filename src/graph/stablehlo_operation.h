/* How StableHLO spells a type and each primitive, for stablehlo.c only. */
#ifndef PACKTRAIN_GRAPH_STABLEHLO_OPERATION_H
#define PACKTRAIN_GRAPH_STABLEHLO_OPERATION_H

#include "graph/node.h"

void stablehlo_put_type(Bytes *out, Shape shape);

/* Its value is named %v and the node's id. */
void stablehlo_put_operation(Bytes *out, Tensor node);

#endif
