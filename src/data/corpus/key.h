/* Private to the token cache: what can be told about the data files without parsing them. */
#ifndef PACKTRAIN_DATA_CORPUS_KEY_H
#define PACKTRAIN_DATA_CORPUS_KEY_H

#include "base/hash.h"
#include "data/corpus/corpus.h"
#include "data/read/file_list.h"

enum { CORPUS_KEY_DIGITS = 32 };

/* Whether all are plain files. A pipe can be read only once, so it has no key and no extent. */
bool corpus_can_have_key(const FileList *files);

/* For showing progress. Zero when unknown, as with pipes and compressed files. */
typedef struct {
    uint64_t bytes;
    uint64_t lines;
} CorpusExtent;

/* A hash of everything that decides the rows, and of nothing else, such as where the files are.
 * The same pass measures the files. */
bool corpus_key(const FileList *files, const CorpusRequest *request, Digest *key,
                CorpusExtent *extent, Error *error);

/* Changes when one of the files is written to or replaced. */
uint64_t corpus_stamp(const FileList *files);

#endif
