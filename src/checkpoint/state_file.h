/* packtrain_state.json, which a checkpoint and a trained model have. docs/checkpoints.md describes
 * it. */
#ifndef PACKTRAIN_CHECKPOINT_STATE_FILE_H
#define PACKTRAIN_CHECKPOINT_STATE_FILE_H

#include "base/error.h"
#include "checkpoint/progress.h"

#define STATE_FILE "packtrain_state.json"

typedef enum {
    STAGE_CHECKPOINT,
    STAGE_SAFETY,       /* a checkpoint that the clock or a stop called for */
    STAGE_WEIGHTS_ONLY, /* one that cannot be resumed */
    STAGE_TRAINED,      /* in output_dir, whose model is final */
    STAGE_FINISHED,     /* and was evaluated too */
    STAGE_COUNT,
} Stage;

/* A zeroed SavedState is empty. */
typedef struct {
    Stage stage;
    TrainingProgress training; /* without its JSON */
    size_t optimizer_steps;
    double loss_scale, good_updates; /* in fp16 */
    json_t *fingerprint;
    json_t *digests;
} SavedState;

void state_free(SavedState *state);

bool state_write(const SavedState *state, const char *folder, Error *error);

/* Damage is an ERROR_INPUT. A failed read and a format from the future are an ERROR_RUN. */
bool state_read(SavedState *state, const char *folder, Error *error);

/* The same without the file, and so without the check of its digest. */
bool state_parse(SavedState *state, json_t *json, Error *error);

#endif
