/* Private to the token cache: the notes and warnings of reading, kept so that a run that finds the
 * tokens cached hears the same, with the names that the files have by then. */
#ifndef PACKTRAIN_DATA_CORPUS_REMARKS_H
#define PACKTRAIN_DATA_CORPUS_REMARKS_H

#include "base/bytes.h"
#include "base/event.h"
#include "data/file_list.h"

typedef struct {
    const FileList *files;
    Listener listener;
    Bytes text; /* the caller frees it */
} Remarks;

/* Passes each event on to remarks->listener, and keeps the first few hundred remarks. */
Listener remarks_recorder(Remarks *remarks);

void remarks_replay(const char *text, const FileList *files, Listener listener);

#endif
