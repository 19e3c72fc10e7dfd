/* The model's head and the task's objective. With many targets and a large vocabulary they run in
 * chunks, so that the logits and their gradient never exist at once. */
#ifndef PACKTRAIN_PROGRAM_HEAD_H
#define PACKTRAIN_PROGRAM_HEAD_H

#include "program/spec.h"

/* Each tensor has the targets along its first axis. */
typedef struct {
    Scope scope;
    States states;
    Truth truth;
    Tensor weights;
} HeadInputs;

/* The losses are weighted. */
Objective head_objective(const ProgramSpec *spec, HeadInputs inputs);

/* `factor` times the sum of those losses, which has gradients for `sources`. */
Tensor head_loss(const ProgramSpec *spec, HeadInputs inputs, Tensor factor, const Tensor *sources,
                 size_t count);

#endif
