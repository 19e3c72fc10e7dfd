/* One line of a CoNLL file: its cells, and what can be told from them alone. */
#ifndef PACKTRAIN_DATA_READ_CONLL_ROW_H
#define PACKTRAIN_DATA_READ_CONLL_ROW_H

#include <stdbool.h>
#include <stddef.h>

#include "base/bytes.h"

enum { CONLL_COLUMN_LIMIT = 64 };

/* A piece of a line; no NUL follows it. */
typedef struct {
    const char *text;
    size_t size;
} Cell;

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

/* Without the white space around it, no-break and ideographic spaces included. */
Cell cell_trim(Cell cell);
Cell cell_trim_ascii(Cell cell); /* keeps those two */

/* Without the pair of double quotes around it, if it has one. */
Cell cell_unquote(Cell cell);

/* As much of its start as a message shows. */
Cell cell_shorten(Cell cell);

/* With each "" as one quote. The result points into `memory`; check its `failed`. */
Cell cell_undouble_quotes(Cell cell, Bytes *memory);

bool cell_equal(Cell a, Cell b);
bool cell_is(Cell cell, const char *text);
bool cell_starts_with(Cell cell, const char *prefix);
bool cell_has_any(Cell cell, const char *characters);

/* False for running text, also in a script without spaces, and for a list in brackets. */
bool cell_may_be_word(Cell cell);

/* O, or a tag with a prefix, such as B-LOC. */
bool cell_is_entity_tag(Cell cell);

#endif
