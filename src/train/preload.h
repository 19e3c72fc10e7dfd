/* Brings the weights to the devices while the first program comes from the cache. */
#ifndef PACKTRAIN_TRAIN_PRELOAD_H
#define PACKTRAIN_TRAIN_PRELOAD_H

#include "train/engine.h"
#include "train/plan.h"

/* Takes the weights from `pretrained` or, if that is NULL, from the snapshot in `saved_file`. It
 * compiles nothing, so that bad weights are refused at once. */
bool preload(Engine *engine, const Plan *plan, const Pretrained *pretrained, const char *saved_file,
             Error *error);

#endif
