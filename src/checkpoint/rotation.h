/* Which checkpoints are kept, and whether the disk has room for them. */
#ifndef PACKTRAIN_CHECKPOINT_ROTATION_H
#define PACKTRAIN_CHECKPOINT_ROTATION_H

#include "checkpoint/progress.h"
#include "checkpoint/settings.h"
#include "plan/plan.h"

/* Removes the checkpoints up to `step` that --save_total_limit has no room for, and the safety ones
 * that newer ones have made needless. The newest, the newest that can be resumed and the best stay.
 */
void rotation_apply(const CheckpointSettings *settings, size_t step, Best best, bool has_ended);

/* If `failure` is that of a full disk, removes the oldest checkpoint up to `step` that is neither
 * the newest, nor the newest that can be resumed, nor one of `best_steps`. Returns whether it did,
 * so that the write is worth another try, and appends the checkpoint's name to `removed`. */
bool rotation_make_room(const char *output_dir, size_t step, const size_t best_steps[2],
                        const Error *failure, Bytes *removed);

/* Tells of those, if there are any, and empties the list. */
void rotation_report_room(Listener listener, const char *output_dir, Bytes *removed);

/* Before step 1, given the bytes of the weights and of the moments. */
void rotation_check_disk(const CheckpointSettings *settings, const Plan *plan, size_t first_step,
                         int64_t weights, int64_t moments);

#endif
