/* What a model made of a whole split: in memory, in a fold's file, and averaged over models. */
#ifndef PACKTRAIN_TRAIN_SPLIT_OUTPUTS_H
#define PACKTRAIN_TRAIN_SPLIT_OUTPUTS_H

#include "task/task.h"
#include "train/generate.h"

/* Owns the arrays of an Outputs. A zeroed SplitOutputs is empty. */
typedef struct {
    Bytes values, losses;
    Generated generated;
    double weight; /* of all targets; 0 if none has a label */
    double seconds;
    size_t micro_steps;
    size_t models; /* in a mean */
} SplitOutputs;

Outputs split_outputs_view(const SplitOutputs *outputs, const Task *task, Split split);
void split_outputs_free(SplitOutputs *outputs);

/* Of the file in a fold's folder. It has no generated tokens. */
const char *split_outputs_file(Split split);
bool split_outputs_write(const SplitOutputs *outputs, const Task *task, Split split,
                         const char *folder, Error *error);

/* `count` is how many targets it must have. Free `outputs` even after a failure. */
bool split_outputs_read(SplitOutputs *outputs, const Task *task, Split split, size_t count,
                        const char *folder, Error *error);

/* Takes `outputs`, which are for the same targets, into the mean, and frees them. A mean has no
 * losses. */
void split_outputs_average(SplitOutputs *mean, SplitOutputs *outputs, const Task *task);

#endif
