/* Private to src/api. The Python package copies data sets, Parquet files and sheets to files that
 * the library reads. These functions put the user's names and rows back into what a run tells.
 *
 * `copies` has an object for each such file's path: its "name" for the user, and either
 * "is_indexed" if row N, from 0, is on line N + 1, or the sorted lines that "continue" a row of a
 * sheet. */
#ifndef PACKTRAIN_API_COPIES_H
#define PACKTRAIN_API_COPIES_H

#include <jansson.h>
#include <stdio.h>

#include "base/bytes.h"

/* Appends the text, with "NAME[ROW]" or "NAME:ROW" for each "PATH:LINE". */
void copies_rename(json_t *copies, const char *text, Bytes *out);

/* A new reference to the findings of a split that was read from `files`, with the user's rows. */
json_t *copies_renumber_findings(json_t *copies, const char *files, json_t *findings);

/* A stream that does the same to the lines of `inspect`, and passes them to `out` until it is
 * closed. NULL if memory runs out. */
FILE *copies_open_renumbering(json_t *copies, const char *files, FILE *out);

#endif
