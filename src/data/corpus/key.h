/* Private to the token cache: what can be told about the data files without parsing them. */
#ifndef PACKTRAIN_DATA_CORPUS_KEY_H
#define PACKTRAIN_DATA_CORPUS_KEY_H

#include "data/corpus/corpus.h"
#include "data/read/file_list.h"

enum { CORPUS_KEY_DIGITS = 32 };

typedef struct {
    char hex[CORPUS_KEY_DIGITS + 1];
} CorpusKey;

/* Whether all are plain files. A pipe can be read only once, so it has no key and no extent. */
bool corpus_can_have_key(const FileList *files);

/* A hash of everything that decides the rows, and of nothing else, such as where the files are. */
bool corpus_key(const FileList *files, const CorpusRequest *request, CorpusKey *key, Error *error);

/* Changes when one of the files is written to or replaced. */
uint64_t corpus_stamp(const FileList *files);

typedef struct {
    uint64_t bytes;
    uint64_t lines;
} CorpusExtent;

/* For showing progress. Zero when unknown, as with pipes and compressed files. */
CorpusExtent corpus_extent(const FileList *files);

#endif
