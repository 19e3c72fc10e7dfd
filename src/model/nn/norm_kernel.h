/* Norms by our own CPU kernel, for layers.c only. */
#ifndef PACKTRAIN_MODEL_NN_NORM_KERNEL_H
#define PACKTRAIN_MODEL_NN_NORM_KERNEL_H

#include "graph/graph.h"

/* Along the last axis of x, in f32, and times `scale`. Unless it centres, it is an RMS norm. */
Tensor normalise_by_kernel(Tensor x, Tensor scale, bool centres, double epsilon);

#endif
