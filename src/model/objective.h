/* What a task makes of a model's logits, as part of a graph. */
#ifndef PACKTRAIN_MODEL_OBJECTIVE_H
#define PACKTRAIN_MODEL_OBJECTIVE_H

#include "graph/graph.h"

/* What the logits are compared with. */
typedef struct {
    Tensor labels; /* [targets] */
    Tensor values; /* [targets, value_width], or NULL */
} Truth;

typedef struct {
    Tensor losses;  /* [targets], before their weights */
    Tensor outputs; /* [targets, output_width], f32: all that scores and predictions need */
} Objective;

typedef struct {
    Objective (*build)(const void *context, Tensor logits, Truth truth);
    const void *context;
} ObjectiveBuilder;

#endif
