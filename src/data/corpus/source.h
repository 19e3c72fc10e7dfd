/* Private to the token cache: the text of each record of the data files. */
#ifndef PACKTRAIN_DATA_CORPUS_SOURCE_H
#define PACKTRAIN_DATA_CORPUS_SOURCE_H

#include "base/bytes.h"
#include "data/read/reader.h"

typedef struct {
    Record record;       /* the last one that was read */
    uint64_t lines_done; /* about how many lines of all the files lie before it */

    /* Private. */
    Reader *reader;
    Listener listener;
    const char *named; /* the column that the user chose, or NULL */
    bool has_column;   /* whether a record of this file has shown it */
    Bytes column;
    Bytes first_columns; /* of this file's first record, for a message */
    size_t first_line;
} CorpusSource;

/* Close it even if this fails. */
bool corpus_source_open(CorpusSource *source, const char *files, const char *column,
                        Listener listener, Error *error);
void corpus_source_close(CorpusSource *source);

/* Appends the next row's text, which may be empty. */
ReadResult corpus_source_next(CorpusSource *source, Bytes *text, Error *error);

#endif
