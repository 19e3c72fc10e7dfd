/* For the column finder, and a task's part in it: what it has found so far, how it guesses, and
 * what it says. */
#ifndef PACKTRAIN_TASK_COLUMN_SEARCH_H
#define PACKTRAIN_TASK_COLUMN_SEARCH_H

#include "task/task.h"

typedef enum { FROM_NOWHERE, FROM_USER, FROM_MODEL, FROM_NAME, FROM_CONTENT } ColumnOrigin;

struct ColumnSearch {
    ColumnQuestion question;
    const ColumnRole *roles;
    size_t role_count;
    json_t *found;
    ColumnOrigin origins[MOST_ROLES];
    bool *is_taken; /* for each column of the survey */
    bool are_tokens;
    bool is_settled; /* by the task, so nothing is left to guess or to doubt */
};

/* Adds the column to a role's; with MOST_ROLES, only marks it as taken. */
void search_take(ColumnSearch *search, size_t role, const Column *column, ColumnOrigin origin);
bool search_has_taken(const ColumnSearch *search, const Column *column);

/* Opens a role again, and frees its columns. */
void search_release(ColumnSearch *search, size_t role);

bool search_is_id(const ColumnSearch *search, const Column *column);

/* The free column of text that has the first of these names, or NULL. */
const Column *search_find_text(const ColumnSearch *search, const char *names);

/* If the input is open, gives it and the second role two columns whose names make a pair. */
void search_take_pair(ColumnSearch *search);

/* Gives each open role its likeliest column, by name and then by content. */
void columns_guess(ColumnSearch *search);

/* Fails if a column that is left could have one of those roles as well. */
bool columns_check_guesses(const ColumnSearch *search, Error *error);

void columns_announce(const ColumnSearch *search);

/* As one word of a shell, after a space. */
void columns_append_flag(Bytes *line, const char *flag, const char *value);

/* The rest yield false. `name` may be NULL. */
bool columns_fail_missing(const ColumnSearch *search, const char *noun, const char *name,
                          const char *flag, Error *error);

/* Shows the first row, between the doubt and the flags that would end it. Frees both texts. */
bool columns_fail_readings(const ColumnSearch *search, Bytes *doubt, Bytes *readings, Error *error);

/* `rivals` names the columns that could have the role instead of those found. */
bool columns_fail_rivals(const ColumnSearch *search, size_t role, const json_t *rivals,
                         Error *error);

/* Of two texts, either could be the input. */
bool columns_fail_direction(const ColumnSearch *search, size_t other_role, Error *error);

#endif
