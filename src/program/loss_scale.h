/* In fp16, small gradients would round to zero, so the loss is scaled up. An overflow skips the
 * update and halves the scale, which doubles again after a long time without one.
 * It lives on the devices: the host learns of an overflow only after it has queued the next update.
 */
#ifndef PACKTRAIN_PROGRAM_LOSS_SCALE_H
#define PACKTRAIN_PROGRAM_LOSS_SCALE_H

#include "graph/graph.h"

/* Its state is these f32 scalars, which start at zero. */
enum { SCALE_VALUE, SCALE_GOOD_UPDATES, SCALE_STATE_COUNT };

/* The scale starts at 2 to this power, and never falls below 1. */
enum { SCALE_FIRST_POWER = 14 };

Tensor loss_scale(const Tensor *state);

/* Replaces the state after an update whose gradients had this norm. */
void loss_scale_advance(Tensor *state, Tensor norm);

#endif
