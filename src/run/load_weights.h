/* Brings the weights to the devices while the first program comes from the cache. */
#ifndef PACKTRAIN_RUN_LOAD_WEIGHTS_H
#define PACKTRAIN_RUN_LOAD_WEIGHTS_H

#include "plan/plan.h"
#include "program/engine.h"

/* Takes the weights from the snapshot in `saved_file`, which may be NULL, and what that lacks from
 * `pretrained`. It compiles nothing, so that bad weights are refused at once. */
bool load_weights(Engine *engine, const Plan *plan, const Pretrained *pretrained,
                  const char *saved_file, Error *error);

#endif
