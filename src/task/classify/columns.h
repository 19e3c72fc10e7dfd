/* Which columns of a file hold the text and the labels. */
#ifndef PACKTRAIN_TASK_CLASSIFY_COLUMNS_H
#define PACKTRAIN_TASK_CLASSIFY_COLUMNS_H

#include "task/rows.h"

/* Owns three arrays of names. Those that a file lacks are NULL. */
typedef struct {
    json_t *text;
    json_t *pair;
    json_t *label;
    const char *delimiter; /* between the parts of the text; borrowed */
    bool by_class;         /* each label column is a class */
    bool are_tokens;       /* the text is a list of ids */
    bool are_recalled;     /* from the model's training, and not from a file */
} Columns;

/* Replaces the columns by those of the file that this record starts. They are those that the flags
 * name, else the old ones, else the evident ones. */
bool columns_find(Columns *columns, const Task *task, Split split, const Record *record,
                  bool needs_labels, Error *error);
void columns_free(Columns *columns);

/* A model's config.json keeps the columns that it was trained on, so that prediction needs no
 * flags. A model without that entry leaves the columns as they are. */
bool columns_store(const Columns *columns, bool are_soft, Model *model, Error *error);
void columns_recall(Columns *columns, const Model *model);
bool columns_were_soft(const Model *model);

/* classify_guess.c. `rest` has the record's columns that are still without a role. */

/* Sets the text, if any column has one. Two well-known names are a pair even if none is wanted. */
void columns_guess_text(Columns *columns, const Record *rest, bool wants_pair);

/* A new array, or NULL if none is evident. `rival` is a column that was passed over, or NULL. */
json_t *columns_guess_labels(const Record *record, const Record *rest, const Options *options,
                             const char **rival);

#endif
