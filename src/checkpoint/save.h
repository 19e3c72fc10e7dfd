/* Saves checkpoints, in the background where it can, and the final model. Every host makes the same
 * calls, and only the one with the lock writes. */
#ifndef PACKTRAIN_CHECKPOINT_SAVE_H
#define PACKTRAIN_CHECKPOINT_SAVE_H

#include "checkpoint/settings.h"
#include "checkpoint/state_file.h"
#include "plan/plan.h"
#include "program/snapshot.h"
#include "store/lock.h"

/* Writes the files that go with the weights, such as the config and the tokenizer. */
typedef struct {
    bool (*write)(const void *context, bool merged, const char *folder, Error *error);
    const void *context;
} ConfigWriter;

/* Set these and zero the rest. */
typedef struct {
    const CheckpointSettings *settings;
    ConfigWriter config;
    const Engine *engine;
    const Plan *plan;
    Hosts *hosts;
    const Lock *lock;
    json_t *fingerprint;

    size_t saved_step; /* of the newest checkpoint that can be resumed */
    /* Private. */
    struct Writing *writing; /* under way, or not yet looked at */
    size_t unrotated_step;   /* of a checkpoint that has not yet displaced older ones */
    size_t applied_then;     /* Totals.applied at that checkpoint */
    size_t best_step;        /* of the best checkpoint that is on disk, or 0 */
} Saver;

/* Clears away what a killed run left, and warns of a disk that is too small. */
bool saver_begin(Saver *saver, const TrainingProgress *training, Error *error);

/* The devices must be idle. On a full disk, older checkpoints make room. A checkpoint that still
 * cannot be written is only a warning, so that training goes on. `*is_saved` is certain only if it
 * `waits`. */
bool saver_save(Saver *saver, const TrainingProgress *training, Stage stage, bool waits,
                bool *is_saved, Error *error);

/* Reports a checkpoint that has been finished, and rotates once an update has succeeded after it.
 * So weights that turn out to be broken never displace good ones. */
void saver_poll(Saver *saver, const TrainingProgress *training);

/* Waits for the checkpoint under way. Returns whether there was one, and it is whole now. */
bool saver_wait(Saver *saver);

/* Waits too and, unless the run has failed, rotates. */
void saver_end(Saver *saver, const TrainingProgress *training, bool has_failed);

/* Gets the final model ready for the one host that writes it. Free it even after a failure. */
bool saver_take_model(const Saver *saver, Snapshot *model, Error *error);

/* Writes the model of that update into output_dir, with its config and tokenizer, and adds the
 * weights' digest to `digests`. Weights that already have one there are not written again. */
bool saver_write_model(const Saver *saver, Snapshot *model, size_t step, json_t *digests,
                       Error *error);

/* Gives the devices the moments and counters of a checkpoint. */
bool saver_restore_optimizer(Engine *engine, const SavedState *state, const char *folder,
                             Error *error);

#endif
