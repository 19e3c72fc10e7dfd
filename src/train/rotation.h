/* Which checkpoints are kept, and whether the disk has room for them. */
#ifndef PACKTRAIN_TRAIN_ROTATION_H
#define PACKTRAIN_TRAIN_ROTATION_H

#include "train/plan.h"
#include "train/training.h"

/* Removes the checkpoints up to `step` that --save_total_limit has no room for, and the safety ones
 * that newer ones have made needless. The newest, the newest that can be resumed and the best stay.
 */
void rotation_apply(const Options *options, size_t step, Best best, bool has_ended);

/* Before step 1, given the bytes of the weights and of the moments. */
void rotation_check_disk(const Plan *plan, size_t first_step, int64_t weights, int64_t moments);

#endif
