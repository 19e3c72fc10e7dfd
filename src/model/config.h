/* Checked values from config.json. A null counts as absent, and so does a NULL key. */
#ifndef PACKTRAIN_MODEL_CONFIG_H
#define PACKTRAIN_MODEL_CONFIG_H

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"

enum { MAX_LAYERS = 256, MAX_WIDTH = 1 << 17, MAX_ROWS = 1 << 24 };

/* Keeps the first error, so that reading a config is a plain list. */
typedef struct {
    const json_t *json;
    Error *error;
    bool ok;
} ConfigReader;

const json_t *config_value(const ConfigReader *reader, const char *key);
int64_t config_count(ConfigReader *reader, const char *key, int64_t otherwise, int64_t least,
                     int64_t most);
double config_fraction(ConfigReader *reader, const char *key, double otherwise);
const char *config_name(ConfigReader *reader, const char *key, const char *otherwise);

/* Applies --config_overrides, such as "n_layers=2,dropout=0.2". Each key must be in the config. */
bool overrides_apply(json_t *config, const char *list, Error *error);

#endif
