/* Where a run starts, given what an earlier one left in output_dir. */
#ifndef PACKTRAIN_CHECKPOINT_RESUME_H
#define PACKTRAIN_CHECKPOINT_RESUME_H

#include "base/files.h"
#include "checkpoint/settings.h"
#include "checkpoint/state_file.h"
#include "model/model.h"

typedef enum {
    RESUME_NONE,
    RESUME_TRAINING,
    RESUME_EVALUATION, /* only evaluation and prediction are left */
    RESUME_FINISHED,   /* nothing is */
} ResumeKind;

/* A zeroed ResumePoint is a fresh one. */
typedef struct {
    ResumeKind kind;
    Path folder; /* of the state and the weights, unless afresh */
    SavedState state;
    json_t *unresumable; /* the fingerprint of a checkpoint without its optimizer, or NULL */
    size_t unresumable_step;
    bool discards; /* the checkpoints in output_dir */
} ResumePoint;

/* Finds the newest whole state in output_dir. Only reads. Free the start even after a failure. */
bool resume_find(ResumePoint *start, const CheckpointSettings *settings, Error *error);

/* A new Model of the run that this command would continue, as far as its
 * flags tell, or NULL. */
Model *resume_open_earlier_model(const ResumePoint *start, const CheckpointSettings *settings,
                                 const char *task, json_t *training_flags);

/* Whether resume_choose has an earlier run to compare with. */
bool resume_compares(const ResumePoint *start, const CheckpointSettings *settings);

/* After resume_find. A run that differs from the earlier one is refused, unless flags allow
 * replacing it. */
bool resume_choose(ResumePoint *start, const CheckpointSettings *settings,
                   const json_t *fingerprint, Error *error);

/* Whether the chosen start is that of an earlier run, even one that must begin again. */
bool resume_continues(const ResumePoint *start);

/* Tells of updates that must be made again, and of a check that an old checkpoint does not allow.
 */
void resume_warn_of_limits(const ResumePoint *start, const CheckpointSettings *settings);

void resume_free(ResumePoint *start);

/* Before training: output_dir no longer holds a finished run, nor a discarded one. */
bool resume_clear_output(const ResumePoint *start, const CheckpointSettings *settings,
                         Error *error);

/* Whether a run has trained into this folder, to the end or to a checkpoint. */
bool resume_finds_training(const char *folder);

bool stage_can_resume(Stage stage);

/* The state of a folder whose files are all whole. */
bool resume_verify(const char *folder, SavedState *state, Error *error);

#endif
