/* Sums of squares that are computed without storing the squares. */
#ifndef PACKTRAIN_OPTIM_SQUARES_H
#define PACKTRAIN_OPTIM_SQUARES_H

#include "graph/graph.h"

Tensor squares_of_all(Tensor x);

/* A sum for each row, or each column, of the squares times weights. Those of columns may be NULL.
 */
Tensor squares_of_rows(Tensor matrix, Tensor column_weights);
Tensor squares_of_columns(Tensor matrix, Tensor row_weights);

#endif
