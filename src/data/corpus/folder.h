/* Private to the token cache: its folder, and the files that are being written there. */
#ifndef PACKTRAIN_DATA_CORPUS_FOLDER_H
#define PACKTRAIN_DATA_CORPUS_FOLDER_H

#include "base/files.h"
#include "data/corpus/key.h"

/* These two only make a name. `cache_dir` may be NULL. */
bool corpus_folder_find(const char *cache_dir, Path *folder, Error *error);
bool corpus_folder_entry(const Path *folder, const Digest *key, Path *entry, Error *error);

/* Removes the drafts of runs that were killed, and the entries that have long been unused. */
void corpus_folder_sweep(const Path *folder);

/* Its lock tells other processes that its writer is alive. */
typedef struct {
    FILE *stream;
    Path path; /* empty once it has no name of its own */
} Draft;

/* Creates the folder if need be. Without a name, a draft cannot be left behind. */
bool draft_open(Draft *draft, const Path *folder, bool keeps_name, Error *error);

/* Atomically makes a named draft the entry. */
bool draft_publish(Draft *draft, const Path *entry, Error *error);

/* Removes it, unless it was published. Takes a zeroed Draft. */
void draft_close(Draft *draft);

#endif
