#ifndef PACKTRAIN_TRAIN_EVALUATE_H
#define PACKTRAIN_TRAIN_EVALUATE_H

#include "train/engine.h"

/* Runs the model once on each example of a split. Returns a new object with the loss, the scores
 * and the speed, under keys such as "eval_loss". With a folder, also writes the predictions. */
json_t *evaluate_split(Engine *engine, Split split, const char *folder, Error *error);

#endif
