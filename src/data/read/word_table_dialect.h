/* Whether a file's start shows a table of tagged words, and how that is written. */
#ifndef PACKTRAIN_DATA_READ_WORD_TABLE_DIALECT_H
#define PACKTRAIN_DATA_READ_WORD_TABLE_DIALECT_H

#include "data/read/format.h"
#include "data/read/table_row.h"

typedef struct {
    Fit fit;
    TableSyntax syntax;
    size_t header_line; /* 0 when there is none; lines above it are a title */
    size_t stray_line;  /* without one, a first row that has no entity tag; or 0 */
    size_t columns;
    size_t word_column;
    size_t tag_column;      /* equal to word_column when there are no tags */
    size_t sentence_column; /* SIZE_MAX when there is none */
} WordDialect;

WordDialect word_table_detect(const Sample *sample);

bool word_table_repeats_header(const WordDialect *dialect, const TableRow *row);

#endif
