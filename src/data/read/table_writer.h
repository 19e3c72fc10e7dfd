/* Rows of CSV and TSV files. */
#ifndef PACKTRAIN_DATA_READ_TABLE_WRITER_H
#define PACKTRAIN_DATA_READ_TABLE_WRITER_H

#include <jansson.h>
#include <stdio.h>

/* Takes strings. Quotes those that need it, as RFC 4180 does, and ends the row with LF. A failed
 * write shows in the stream's error flag. */
void table_write_row(FILE *stream, const json_t *cells, char delimiter);

#endif
