#ifndef PACKTRAIN_TASK_LOSSES_H
#define PACKTRAIN_TASK_LOSSES_H

#include "graph/graph.h"

/* logits [n, classes] and labels [n] give [n]. A negative label gives 0. */
Tensor loss_cross_entropy(Tensor logits, Tensor labels, double smoothing);

#endif
