/* One row of a CSV or TSV file. */
#ifndef PACKTRAIN_DATA_READ_TABLE_ROW_H
#define PACKTRAIN_DATA_READ_TABLE_ROW_H

#include "data/read/cell.h"
#include "data/read/lines.h"

enum { TABLE_COLUMN_LIMIT = 16384 };

typedef struct {
    char delimiter;       /* NUL for a single column */
    bool has_bare_quotes; /* quotes are text like any other */
    bool skips_spaces;    /* after a delimiter */
} TableSyntax;

typedef struct {
    Cell text; /* of a quoted cell: the inside, where quotes are still doubled */
    bool is_quoted;
} TableCell;

typedef enum { QUOTES_SOUND, QUOTES_UNCLOSED, QUOTES_CLOSED_EARLY } QuoteFault;

/* It points into the text that was split. A zeroed one is ready for use, and may be reused. */
typedef struct {
    Bytes cells;      /* TableCell; at most TABLE_COLUMN_LIMIT. Check `failed` */
    size_t count;     /* of all cells, also those past the limit */
    size_t filled;    /* the cells that hold more than white space */
    size_t size;      /* of the row's text with its line end */
    bool has_end;     /* otherwise the row ran into the end of the text */
    QuoteFault fault; /* a faulty cell is taken as unquoted */
    size_t seen;      /* bytes looked at: a faulty cell's quotes may reach beyond the row */
} TableRow;

/* Splits the row at the start of a NUL-terminated text. */
void table_row_split(TableRow *row, const char *text, TableSyntax syntax);

/* An empty cell for an index past the last. */
TableCell table_row_cell(const TableRow *row, size_t index);
Cell table_row_trimmed(const TableRow *row, size_t index);

/* A walk over a window's whole rows that are not empty. It starts at `end`. */
typedef struct {
    Window window;
    TableSyntax syntax;
    TableRow *row;
    size_t start; /* of the row */
    size_t end;
    size_t rows;
} TableWalk;

bool table_walk_next(TableWalk *walk);

/* Whether the rows of `window` use quotes as text rather than as CSV does. In files with commas or
 * semicolons they never do. `row` is working memory. */
bool table_has_bare_quotes(Window window, char delimiter, TableRow *row);

#endif
