/* Private to src/options: flags given as one flat JSON object in a file. */
#ifndef PACKTRAIN_OPTIONS_JSON_FORM_H
#define PACKTRAIN_OPTIONS_JSON_FORM_H

#include "options/options.h"

bool json_form_read(Options *options, const char *path, Error *error);

#endif
