/* Each takes logits [n, classes] and gives [n]. */
#ifndef PACKTRAIN_TASK_LOSSES_H
#define PACKTRAIN_TASK_LOSSES_H

#include "graph/graph.h"

/* labels [n]. */
Tensor loss_cross_entropy(Tensor logits, Tensor labels, double smoothing);

/* Against a distribution [n, classes], which class weights may have scaled. */
Tensor loss_soft_cross_entropy(Tensor logits, Tensor wanted);

/* The mean over classes. `yes` and `no`, both [n, classes], weigh the two outcomes. */
Tensor loss_binary_cross_entropy(Tensor logits, Tensor yes, Tensor no);

Tensor loss_squared_error(Tensor logits, Tensor wanted);

#endif
