/* Private to src/report: reading the values of events. Any object may be NULL. */
#ifndef PACKTRAIN_REPORT_EVENT_VALUES_H
#define PACKTRAIN_REPORT_EVENT_VALUES_H

#include <jansson.h>

#include "base/bytes.h"

/* NaN where there is no number. */
double value_number(const json_t *object, const char *key);

/* NULL where there is no text. */
const char *value_text(const json_t *object, const char *key);

bool value_is_true(const json_t *object, const char *key);

/* The name of a score without its split, as "f1" for "eval_f1" and "eval_overall_f1". NULL for
 * other splits' keys, and for timings, counts and the scores of single entity types. */
const char *values_score_name(json_t *row, const char *key, const char *split);

/* Whether any flag names data that the Python package wrote to a temporary file. */
bool values_use_memory(const json_t *state);

/* Whether the validation or test examples were such data, also if held out of the training's. */
bool values_split_is_in_memory(const json_t *state, bool is_test);

/* A value as plain text, with temporary files by their names alone. */
void value_append_text(Bytes *out, const json_t *value);

/* The shell command that repeats the run, with a line for each flag. */
void values_command(Bytes *out, const json_t *state);

/* The last part of output_dir. */
void values_folder_name(Bytes *out, const json_t *state);

#endif
