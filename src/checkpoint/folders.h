/* The checkpoint folders in an output_dir. Nothing here touches a file that packtrain did not
 * write. */
#ifndef PACKTRAIN_CHECKPOINT_FOLDERS_H
#define PACKTRAIN_CHECKPOINT_FOLDERS_H

#include "base/files.h"
#include "store/weights.h"

#define OPTIMIZER_FILE "optimizer.safetensors"

/* The names of all files that a checkpoint can have, from 0 until NULL. */
const char *checkpoint_file_name(size_t index);

typedef struct {
    size_t step;
    char name[64]; /* checkpoint-STEP, or checkpoint-STEP-N if another folder has that name */
} Checkpoint;

/* Appends packtrain's checkpoints, whole or not, as Checkpoint and the newest first. */
bool checkpoint_list(const char *output_dir, Bytes *checkpoints, Error *error);

/* Whether there is a checkpoint of Transformers' Trainer. */
bool checkpoint_find_trainers(const char *output_dir, Checkpoint *found);

/* Fails if there is none of that step. */
bool checkpoint_find(const char *output_dir, size_t step, Path *folder, Error *error);

/* Makes an empty folder to write a checkpoint in. There is one at a time. */
bool checkpoint_begin(const char *output_dir, Path *draft, Error *error);

/* Makes the draft appear as a checkpoint, in place of an earlier one of that step. */
bool checkpoint_publish(const char *output_dir, size_t step, Error *error);

void checkpoint_remove(const char *output_dir, const char *name);

/* Removes a draft, and whatever else a failed or killed run left half done. */
void checkpoint_clean_up(const char *output_dir);

#endif
