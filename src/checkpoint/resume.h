/* Where a run starts, given what an earlier one left in output_dir. */
#ifndef PACKTRAIN_CHECKPOINT_RESUME_H
#define PACKTRAIN_CHECKPOINT_RESUME_H

#include "base/files.h"
#include "checkpoint/state_file.h"
#include "task/task.h"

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
    size_t unresumable_step;
    bool discards; /* the checkpoints in output_dir */
} Start;

/* Finds the newest whole state in output_dir. Only reads. Free the start even after a failure. */
bool start_find(Start *start, const TaskSetup *setup, Error *error);

/* For TaskSetup.resumed: a new Model of the run that this command would continue, as far as its
 * flags tell, or NULL. */
Model *start_open_earlier_model(const Start *start, const TaskKind *kind, const Options *options);

/* Whether start_choose has an earlier run to compare with. */
bool start_compares(const Start *start, const Options *options);

/* After start_find. A run that differs from the earlier one is refused, unless flags allow
 * replacing it. */
bool start_choose(Start *start, const TaskSetup *setup, const json_t *identity, Error *error);

/* Whether the chosen start is that of an earlier run, even one that must begin again. */
bool start_continues(const Start *start);

/* Tells of updates that must be made again, and of a check that an old checkpoint does not allow.
 */
void start_warn_of_limits(const Start *start, const TaskSetup *setup);

void start_free(Start *start);

/* Before training: output_dir no longer holds a finished run, nor a discarded one. */
bool start_clear_way(const Start *start, const TaskSetup *setup, Error *error);

/* Whether a run has trained into this folder, to the end or to a checkpoint. */
bool start_finds_training(const char *folder);

bool stage_can_resume(Stage stage);

/* The state of a folder whose files are all whole. */
bool start_verify(const char *folder, SavedState *state, Error *error);

#endif
