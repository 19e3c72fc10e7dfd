/* Which values a program with CPU kernels keeps in memory, for stablehlo.c only.
 *
 * XLA's CPU compiler computes a cheap value again in each loop that reads it. Along the residual
 * stream that repeats the sums of all other layers, so the work grows with the square of the depth.
 */
#ifndef PACKTRAIN_GRAPH_STORING_H
#define PACKTRAIN_GRAPH_STORING_H

#include "graph/node.h"

typedef struct {
    unsigned readers; /* among the results and the nodes that they depend on */
    unsigned sources; /* the arrays that computing it again would read */
    bool is_stored;
} Usage;

/* `usage` has a zeroed entry for each node. */
void storing_choose(const Graph *graph, Usage *usage);

#endif
