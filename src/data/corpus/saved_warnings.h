/* Private to the token cache: the notes and warnings of reading, kept so that a run that finds the
 * tokens cached hears the same, with the names that the files have by then. */
#ifndef PACKTRAIN_DATA_CORPUS_SAVED_WARNINGS_H
#define PACKTRAIN_DATA_CORPUS_SAVED_WARNINGS_H

#include "base/bytes.h"
#include "base/event.h"
#include "data/read/file_list.h"

typedef struct {
    const FileList *files;
    Listener listener;
    Bytes text; /* the caller frees it */
} SavedWarnings;

/* Passes each event on to warnings->listener, and keeps the first few hundred warnings. */
Listener saved_warnings_recorder(SavedWarnings *warnings);

void saved_warnings_replay(const char *text, const FileList *files, Listener listener);

#endif
