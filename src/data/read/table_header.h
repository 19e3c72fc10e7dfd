/* Whether a table's row names the columns or is an example. */
#ifndef PACKTRAIN_DATA_READ_TABLE_HEADER_H
#define PACKTRAIN_DATA_READ_TABLE_HEADER_H

#include "data/read/format.h"

/* Compares the walk's row with all the rows below it, in whatever order they and the columns stand.
 * HEADER_UNKNOWN if it could be either. `wanted` is as ReadRequest's columns. It uses up the walk's
 * row. */
Header table_judge_header(TableWalk walk, const json_t *wanted);

#endif
