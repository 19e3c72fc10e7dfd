/* Private to src/report: the model card. */
#ifndef PACKTRAIN_REPORT_CARD_H
#define PACKTRAIN_REPORT_CARD_H

#include <jansson.h>

#include "base/bytes.h"

/* The text of README.md, for a state whose model is in output_dir. */
void card_write(json_t *state, Bytes *out);

#endif
