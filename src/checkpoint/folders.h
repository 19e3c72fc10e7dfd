/* The checkpoint folders in an output_dir. Nothing here touches a file that packtrain did not
 * write. */
#ifndef PACKTRAIN_CHECKPOINT_FOLDERS_H
#define PACKTRAIN_CHECKPOINT_FOLDERS_H

#include "base/files.h"
#include "store/weights.h"

#define OPTIMIZER_FILE "optimizer.safetensors"

/* The names of all files that a checkpoint can have, from 0 until NULL. */
const char *shelf_file_name(size_t index);

typedef struct {
    size_t step;
    char name[64]; /* checkpoint-STEP, or checkpoint-STEP-N if another folder has that name */
} Shelved;

/* Appends packtrain's checkpoints, whole or not, as Shelved and the newest first. */
bool shelf_list(const char *shelf, Bytes *checkpoints, Error *error);

/* Whether there is a checkpoint of Transformers' Trainer. */
bool shelf_find_trainers(const char *shelf, Shelved *found);

/* Fails if there is none of that step. */
bool shelf_find(const char *shelf, size_t step, Path *folder, Error *error);

/* Makes an empty folder to write a checkpoint in. There is one at a time. */
bool shelf_begin(const char *shelf, Path *draft, Error *error);

/* Makes the draft appear as a checkpoint, in place of an earlier one of that step. */
bool shelf_publish(const char *shelf, size_t step, Error *error);

void shelf_remove(const char *shelf, const char *name);

/* Removes a draft, and whatever else a failed or killed run left half done. */
void shelf_sweep(const char *shelf);

#endif
