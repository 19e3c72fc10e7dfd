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

/* A whole update, whose examples form groups of two or more. */
typedef struct {
    Tensor starts;  /* [groups], i32: the place of each one's first example */
    Tensor weights; /* [examples], f32 like the next two. Above 0 only at a group's start */
    Tensor twins;   /* the first place with the same text; -1 past the end of a short update */
    Tensor values;
} JointTruth;

typedef struct {
    Objective (*build)(const void *context, Tensor logits, Truth truth);
    const void *context;
    /* NULL, or the loss that training takes instead: a scalar, of the model's vectors for all
     * examples of an update. */
    Tensor (*joint_loss)(const void *context, Tensor vectors, JointTruth truth);
} ObjectiveBuilder;

#endif
