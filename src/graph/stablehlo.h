#ifndef PACKTRAIN_GRAPH_STABLEHLO_H
#define PACKTRAIN_GRAPH_STABLEHLO_H

#include "base/bytes.h"
#include "graph/graph.h"

/* Appends the graph as a StableHLO module, or fails with the graph's error. Equal graphs give
 * equal text. */
bool stablehlo_emit(const Graph *graph, Bytes *text, Error *error);

#endif
