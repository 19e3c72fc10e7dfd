/* The cells of a record as texts, numbers and lists. A table has only strings, so there a number or
 * a list is the string that spells it. */
#ifndef PACKTRAIN_TASK_CELLS_H
#define PACKTRAIN_TASK_CELLS_H

#include "base/bytes.h"
#include "data/read/reader.h"

/* As record_field, but "outer.inner" also finds a member of a nested object. NULL for NULL. */
json_t *cell_named(const Record *record, const char *name);

/* Absent, null, or a string of only white space and invisible characters. */
bool cell_is_empty(const json_t *cell);

/* From a number, a truth value, or a string that spells one of those. */
bool cell_number(const json_t *cell, double *number);

/* From a whole number of at most 15 digits, or a string that spells one. */
bool cell_integer(const json_t *cell, json_int_t *integer);

/* A new reference to the cell with a point for its comma, or NULL if that makes no number. */
json_t *cell_with_point(const json_t *cell);

/* A new reference to a list, also if it is printed as by JSON, Python or NumPy. Otherwise NULL. */
json_t *cell_list(json_t *cell);
json_t *cell_object(json_t *cell); /* likewise for a dict */

/* Null is the empty text, a whole number its digits, and a list its items between spaces. */
bool cell_append_text(const Record *record, const char *name, Bytes *text, Error *error);

/* The same for one item of the cell that is called `name`, which must not be a list. */
bool cell_append_item(const Record *record, const char *name, const json_t *item, Bytes *text,
                      Error *error);

/* A new array with the column of each {column} in a --text_template. */
json_t *template_columns(const char *template, Error *error);

/* Appends the template, with the record's cells in place of their columns. */
bool template_fill(const char *template, const Record *record, Bytes *text, Error *error);

#endif
