/* Rows of CSV and TSV files. */
#ifndef PACKTRAIN_DATA_READ_TABLE_WRITER_H
#define PACKTRAIN_DATA_READ_TABLE_WRITER_H

#include <stddef.h>
#include <stdio.h>

/* Quotes the cells that need it, as RFC 4180 does, and ends the row with LF. A failed write shows
 * in the stream's error flag. */
void table_write_row(FILE *stream, const char *const *cells, size_t count, char delimiter);

#endif
