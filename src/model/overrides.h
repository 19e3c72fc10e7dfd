#ifndef PACKTRAIN_MODEL_OVERRIDES_H
#define PACKTRAIN_MODEL_OVERRIDES_H

#include <jansson.h>

#include "base/error.h"

/* Applies --config_overrides, such as "n_layers=2,dropout=0.2". Each key must be in the config. */
bool overrides_apply(json_t *config, const char *list, Error *error);

#endif
