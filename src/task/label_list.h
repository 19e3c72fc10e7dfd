/* --label_list: class names in a fixed order, which the numbers in the data index. */
#ifndef PACKTRAIN_TASK_LABEL_LIST_H
#define PACKTRAIN_TASK_LABEL_LIST_H

#include <jansson.h>

#include "base/error.h"

/* Zeroed without the flag. */
typedef struct {
    json_t *names;
    json_t *places;    /* name -> index */
    json_t *by_number; /* the names that are whole numbers */
    bool has_numbers;  /* as names, at other places than their own; then no label is a place */
} LabelList;

/* Takes over the array of names; NULL leaves the list zeroed. Free it after a failure too. */
bool label_list_read(LabelList *list, json_t *names, Error *error);
void label_list_free(LabelList *list);

/* Whether the label is -1, which marks an example without one. False without the flag. */
bool label_list_hides(const LabelList *list, const json_t *label);

/* A new reference to the name that a whole number stands for, or else to the label itself. A
 * string, as any cell of a table is, stays as it is if it is a name. NULL after an error. */
json_t *label_list_name(const LabelList *list, json_t *label, Error *error);

#endif
