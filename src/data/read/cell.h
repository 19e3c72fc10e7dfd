/* A cell of a table or of a CoNLL line, and what can be told from it alone. */
#ifndef PACKTRAIN_DATA_READ_CELL_H
#define PACKTRAIN_DATA_READ_CELL_H

#include "base/bytes.h"

/* A piece of a line; no NUL follows it. */
typedef struct {
    const char *text;
    size_t size;
} Cell;

Cell cell_from(const char *text);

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
bool cell_equal_any_case(Cell a, Cell b);
bool cell_is(Cell cell, const char *text);
bool cell_starts_with(Cell cell, const char *prefix);
bool cell_has_any(Cell cell, const char *characters);

/* False for running text, also in a script without spaces, and for a list in brackets. */
bool cell_may_be_word(Cell cell);

/* O, or a tag with a prefix, such as B-LOC. */
bool cell_is_entity_tag(Cell cell);

bool cell_is_prose(Cell cell); /* too long for a name, or a sentence */

/* Such as 7, -0.5, 0,5 or 1e-3, and also dates and times in digits. */
bool cell_is_number(Cell cell);

#endif
