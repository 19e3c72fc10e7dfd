/* Private to the column finder: what it has found so far, and how it tells the user. */
#ifndef PACKTRAIN_TASK_COLUMN_MESSAGES_H
#define PACKTRAIN_TASK_COLUMN_MESSAGES_H

#include "task/columns.h"

typedef enum { FROM_NOWHERE, FROM_USER, FROM_MODEL, FROM_NAME, FROM_CONTENT } ColumnOrigin;

typedef struct {
    ColumnQuestion question;
    const ColumnRole *roles;
    size_t role_count;
    json_t *found;
    ColumnOrigin origins[MOST_ROLES];
    bool *is_taken; /* for each column of the survey */
    bool are_tokens;
} ColumnSearch;

void columns_announce(const ColumnSearch *search);

/* The rest yield false. `name` may be NULL. */
bool columns_fail_missing(const ColumnSearch *search, const char *noun, const char *name,
                          const char *flag, Error *error);

/* `rivals` names the columns that could have the role instead of those found. */
bool columns_fail_rivals(const ColumnSearch *search, size_t role, const json_t *rivals,
                         Error *error);

/* Of two texts, either could be the input. */
bool columns_fail_direction(const ColumnSearch *search, size_t other_role, Error *error);

#endif
