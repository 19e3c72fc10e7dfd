/* The training loop: updates, with logs, evaluations and checkpoints between them. */
#ifndef PACKTRAIN_TRAIN_LOOP_H
#define PACKTRAIN_TRAIN_LOOP_H

#include "train/saver.h"

typedef struct {
    const Stop *request;
    double deadline; /* on clock_seconds, or NAN */
} Limits;

/* Goes on from where `training` stands, with the engine's state ready for that. A run that one of
 * the limits stops has a checkpoint, and is no failure. */
bool loop_train(Training *training, Engine *engine, Saver *saver, Limits limits, Error *error);

void training_free(Training *training);

#endif
