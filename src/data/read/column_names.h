/* What a column's name or one of its cells says about it. */
#ifndef PACKTRAIN_DATA_READ_COLUMN_NAMES_H
#define PACKTRAIN_DATA_READ_COLUMN_NAMES_H

#include "data/read/conll_row.h"

typedef enum { COLUMN_UNKNOWN, COLUMN_TEXT, COLUMN_LABEL, COLUMN_ID } ColumnRole;

/* Letter case, separators and a final number do not count: "Comment Text" and "sentence2" are
 * texts. */
ColumnRole column_role(Cell name);

/* A name with a role, or another that shows its row to be a header. */
bool column_name_is_usual(Cell name);

bool cell_is_missing(Cell cell); /* such as NA, null or - */
bool cell_is_prose(Cell cell);   /* too long for a name, or a sentence */

/* Such as 7, -0.5, 0,5 or 1e-3, and also dates and times in digits. */
bool cell_is_number(Cell cell);

#endif
