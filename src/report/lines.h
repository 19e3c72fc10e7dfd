/* Private to src/report: progress and log rows as single printable lines, without the line end. */
#ifndef PACKTRAIN_REPORT_LINES_H
#define PACKTRAIN_REPORT_LINES_H

#include "base/bytes.h"
#include "base/event.h"

bool progress_is_finished(const Progress *progress);

/* `seconds_left` is NaN when unknown. */
void lines_progress(Bytes *line, const Progress *progress, double seconds_left);

/* The same with a bar, in at most `columns` columns: the less useful parts make way. */
void lines_bar(Bytes *line, const Progress *progress, double seconds_left, size_t columns);

/* Whether a key is a timing or, in a row that has overall scores, that of one entity type. */
bool lines_is_detail(const char *key, bool has_overall);

/* A row of log_history, without its timings and its scores for single entity types. */
void lines_log(Bytes *line, json_t *values);

#endif
