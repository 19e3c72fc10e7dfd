/* Attention by our own CPU kernel, for attention.c only. It multiplies only the tokens of one
 * segment with each other, and keeps no scores. */
#ifndef PACKTRAIN_MODEL_NN_ATTENTION_KERNEL_H
#define PACKTRAIN_MODEL_NN_ATTENTION_KERNEL_H

#include "model/nn/attention.h"

/* Both take scaled operands of the compute type, and `attended` must be set. */
bool attention_has_kernel(Scope scope, Attention attention);
Tensor attend_by_kernel(Scope scope, Attention attention, RowPlaces rows);

#endif
