/* The training loop: updates, with logs, evaluations and checkpoints between them. */
#ifndef PACKTRAIN_TRAIN_LOOP_H
#define PACKTRAIN_TRAIN_LOOP_H

#include "checkpoint/save.h"
#include "run/status.h"

typedef struct {
    Stop *request;
    double deadline; /* on clock_seconds, or NAN */
} Limits;

/* Goes on from where `training` stands, with the engine's state ready for that. A run that one of
 * the limits stops has a checkpoint, and is no failure. One whose metric fails has a checkpoint
 * too. */
bool loop_train(TrainingProgress *training, Evaluator *evaluator, Saver *saver, RunStatus *status,
                Limits limits, Error *error);

void training_free(TrainingProgress *training);

#endif
