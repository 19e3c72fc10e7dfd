/* How a table is written, as told from the start of its file. */
#ifndef PACKTRAIN_DATA_READ_TABLE_DIALECT_H
#define PACKTRAIN_DATA_READ_TABLE_DIALECT_H

#include "data/read/format.h"

/* What shows that a file is a table, from the weakest. */
typedef enum {
    TABLE_SIGN_NONE,
    TABLE_SIGN_NAMES,      /* the first row looks like names, though the others do not fit it */
    TABLE_SIGN_REGULAR,    /* most rows have the same number of cells */
    TABLE_SIGN_KNOWN_NAME, /* a single column under a name such as "text" */
    TABLE_SIGN_HEADER,     /* several columns under such names, or Excel's sep= line */
} TableSign;

typedef struct {
    TableSign sign;
    TableSyntax syntax;
    size_t start; /* the offset of the header, or without one of the first row */
    bool has_title;
    Header header;
    size_t columns;
    size_t rows;    /* of the rows that were looked at, from `start` */
    size_t fitting; /* of those, the ones with `columns` cells */
} TableDialect;

TableDialect table_detect(const Sample *sample);

/* Three in four rows fit. */
bool table_is_regular(const TableDialect *dialect);

#endif
