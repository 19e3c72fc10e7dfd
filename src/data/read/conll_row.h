/* One line of a CoNLL file: its cells, and what can be told from them alone. */
#ifndef PACKTRAIN_DATA_READ_CONLL_ROW_H
#define PACKTRAIN_DATA_READ_CONLL_ROW_H

#include "data/read/cell.h"

enum { CONLL_COLUMN_LIMIT = 64 };

typedef struct {
    Cell line;
    size_t count; /* 0 for a blank line. Past the limit, the last cell kept is the line's last */
    Cell cells[CONLL_COLUMN_LIMIT];
    bool has_tabs; /* between two cells */
} ConllRow;

/* Splits at runs of tabs and spaces. With `keep_spaces`, a line that has tabs between its cells
 * is split only at those, so that a word may hold a space. */
void row_split(ConllRow *row, Cell line, bool keep_spaces);

/* Of a row that is not blank. */
Cell row_last(const ConllRow *row);

/* Nothing but white space, no-break and ideographic spaces included, or a row of "" cells. */
bool row_is_blank(const ConllRow *row);
bool cell_is_document_marker(Cell cell);

/* Finds the columns that a row such as "word pos tag" names. False if it is no such header. */
bool row_find_header(const ConllRow *row, size_t *word_column, size_t *tag_column);
size_t row_find_words(const ConllRow *row); /* that column alone; the row's count if none */

#endif
