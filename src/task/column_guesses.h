/* Private to the column finder: the roles that nobody has named a column for. */
#ifndef PACKTRAIN_TASK_COLUMN_GUESSES_H
#define PACKTRAIN_TASK_COLUMN_GUESSES_H

#include "task/column_messages.h"

/* Adds the column to a role's; with MOST_ROLES, only marks it as taken. */
void search_take(ColumnSearch *search, size_t role, const Column *column, ColumnOrigin origin);
bool search_has_taken(const ColumnSearch *search, const Column *column);

/* Gives each open role its likeliest column, by name and then by content. */
void columns_guess(ColumnSearch *search);

/* Fails if a column that is left could have one of those roles as well. */
bool columns_check_guesses(const ColumnSearch *search, Error *error);

#endif
