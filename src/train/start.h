/* Where a run starts, given what an earlier one left in output_dir. */
#ifndef PACKTRAIN_TRAIN_START_H
#define PACKTRAIN_TRAIN_START_H

#include "base/files.h"
#include "task/task.h"
#include "train/state_file.h"

typedef enum {
    START_AFRESH,
    START_RESUMING,
    START_TRAINED,  /* only evaluation and prediction are left */
    START_FINISHED, /* nothing is */
} StartKind;

/* A zeroed Start is a fresh one. */
typedef struct {
    StartKind kind;
    Path folder; /* of the state and the weights, unless afresh */
    SavedState state;
    json_t *unresumable; /* the identity of a checkpoint without its optimizer, or NULL */
    bool discards;       /* the checkpoints in output_dir */
} Start;

/* Only reads. A run that differs from the earlier one is refused, unless flags allow replacing it.
 * Free the start even after a failure. */
bool start_choose(Start *start, const TaskSetup *setup, const json_t *identity, Error *error);

void start_free(Start *start);

/* Before training: output_dir no longer holds a finished run, nor a discarded one. */
bool start_clear_way(const Start *start, const TaskSetup *setup, Error *error);

/* Whether a run has trained into this folder, to the end or to a checkpoint. */
bool start_finds_training(const char *folder);

/* Call before a run that does not train writes a split's outputs. A finished training in the folder
 * then makes its own again, instead of recalling these. */
bool start_disown_outputs(const char *folder, Split split, Error *error);

bool stage_can_resume(Stage stage);

/* The state of a folder whose files are all whole. */
bool start_verify(const char *folder, SavedState *state, Error *error);

#endif
