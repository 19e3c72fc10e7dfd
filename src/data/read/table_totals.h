/* The row of totals that a spreadsheet has under its data. */
#ifndef PACKTRAIN_DATA_READ_TABLE_TOTALS_H
#define PACKTRAIN_DATA_READ_TABLE_TOTALS_H

#include "data/read/table_row.h"

/* Its first filled cell is a word such as "Total", and the others are numbers or empty. */
bool table_row_is_totals(const TableRow *row);

#endif
