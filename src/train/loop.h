/* The training loop: updates, with logs, evaluations and checkpoints between them. */
#ifndef PACKTRAIN_TRAIN_LOOP_H
#define PACKTRAIN_TRAIN_LOOP_H

#include "base/stop.h"
#include "checkpoint/save.h"
#include "train/best.h"
#include "train/evaluate.h"
#include "train/log.h"

typedef struct {
    BestSettings best;
    Stop *stop;
    double deadline; /* on clock_seconds, or NAN */
    LogHook after_log;
} TrainSettings;

/* Goes on from where `training` stands, with the engine's state ready for that. A run that a
 * request or the deadline stops has a checkpoint, and is no failure. One whose metric fails has a
 * checkpoint too. */
bool loop_train(TrainingProgress *training, const TrainSettings *settings, Evaluator *evaluator,
                Saver *saver, Error *error);

void training_free(TrainingProgress *training);

#endif
