/* Private to src/options: from a name as the user typed it to its row. */
#ifndef PACKTRAIN_OPTIONS_NAMES_H
#define PACKTRAIN_OPTIONS_NAMES_H

#include "options/row.h"
#include "options/words.h"

typedef struct {
    const OptionRow *row;
    bool negated; /* spelled --no_NAME */
} Flag;

/* Finds a whole name or an old spelling, with dashes or underscores. */
const OptionRow *names_find(const char *name, Error *error);

/* As on a command line, also takes no_NAME and the start of a name that only one flag has. */
bool names_find_flag(Word name, Flag *flag, Error *error);

#endif
