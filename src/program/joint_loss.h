/* A loss over all vectors of an update, on whichever devices and in whichever micro-steps they are
 * made. The vectors are first gathered into a table. The loss gives a gradient for each, with which
 * every micro-step can then find those of the weights on its own (Gao et al. 2021, GradCache). */
#ifndef PACKTRAIN_PROGRAM_JOINT_LOSS_H
#define PACKTRAIN_PROGRAM_JOINT_LOSS_H

#include "program/head.h"

/* The arrays of STATE_JOINT, which are the same on all devices. */
enum {
    JOINT_TABLE, /* [examples of an update, width]: the vectors, and then their gradients */
    JOINT_LOSS,
    JOINT_COUNT,
};

/* [targets, width]. The labels must be the examples' places in the update, from 1. */
Tensor joint_vectors(const ProgramSpec *spec, HeadInputs inputs);

/* Puts the vectors of all devices into the table. */
void joint_store(Tensor *joint, Tensor vectors, Tensor labels);

/* Replaces the table with its gradient, and sets the loss. `update` is as groups.h describes it. */
void joint_compare(const ProgramSpec *spec, Tensor *joint, Tensor update);

/* A scalar that has these vectors' part of the loss's gradient, though not its value. */
Tensor joint_surrogate(const Tensor *joint, Tensor vectors, Tensor labels);

#endif
