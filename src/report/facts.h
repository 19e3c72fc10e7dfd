/* Private to src/report: reading the values of events. Any object may be NULL. */
#ifndef PACKTRAIN_REPORT_FACTS_H
#define PACKTRAIN_REPORT_FACTS_H

#include <jansson.h>

#include "base/bytes.h"

/* NaN where there is no number. */
double fact_number(const json_t *object, const char *key);

/* NULL where there is no text. */
const char *fact_text(const json_t *object, const char *key);

bool fact_holds(const json_t *object, const char *key);

/* The name of a score without its split, as "f1" for "eval_f1" and "eval_overall_f1". NULL for
 * other splits' keys, and for timings, counts and the scores of single entity types. */
const char *facts_score_name(json_t *row, const char *key, const char *split);

/* "Token classification". */
const char *facts_task_title(const json_t *state);

/* Whether any flag names data that the Python package wrote to a temporary file. */
bool facts_use_memory(const json_t *state);

/* Whether the validation or test examples were such data, also if held out of the training's. */
bool facts_split_is_in_memory(const json_t *state, bool is_test);

/* A value as plain text, with temporary files by their names alone. */
void facts_value_text(Bytes *out, const json_t *value);

/* The shell command that repeats the run, with a line for each flag. */
void facts_command(Bytes *out, const json_t *state);

/* The last part of output_dir. */
void facts_folder_name(Bytes *out, const json_t *state);

#endif
