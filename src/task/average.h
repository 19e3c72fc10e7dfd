/* The mean of several models' outputs, taken one model at a time. */
#ifndef PACKTRAIN_TASK_AVERAGE_H
#define PACKTRAIN_TASK_AVERAGE_H

#include <stddef.h>

/* Moves the probabilities of `mean` by `share` of the way to those of `logits`. Both are logits of
 * a softmax; the result is normalized. */
void average_softmax(float *mean, const float *logits, size_t count, double share);

/* The same for the logit of a sigmoid. */
float average_sigmoid(float mean, float logit, double share);

#endif
