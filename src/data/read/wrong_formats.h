/* Files that hold no records we can read, known by their first bytes. */
#ifndef PACKTRAIN_DATA_READ_WRONG_FORMATS_H
#define PACKTRAIN_DATA_READ_WRONG_FORMATS_H

#include <stddef.h>

#include "base/error.h"

/* Fails for a spreadsheet, an archive and the like, saying what it is and what to do. */
bool wrong_formats_check(const char *path, const void *start, size_t size, Error *error);

#endif
