/* The data files that one option names. */
#ifndef PACKTRAIN_DATA_READ_FILE_LIST_H
#define PACKTRAIN_DATA_READ_FILE_LIST_H

#include <stddef.h>

#include "base/error.h"

typedef struct {
    size_t count;
    char **paths;
} FileList;

/* Names are separated by newlines. One that no file has may be a list with commas or a glob
 * pattern, whose matches are sorted. Gives at least one file, or fails and leaves the list empty.
 * No file is opened, so pipes stay unread. */
bool file_list_expand(const char *files, FileList *list, Error *error);
void file_list_free(FileList *list);

#endif
