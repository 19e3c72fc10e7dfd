/* Paths, reading whole files, and writing files that appear whole or not at all.
 * A file that cannot be read is an input error; one that cannot be written is a run error. */
#ifndef PACKTRAIN_BASE_FILES_H
#define PACKTRAIN_BASE_FILES_H

#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/bytes.h"
#include "base/error.h"

typedef struct {
    char text[PATH_MAX];
} Path;

/* Fails, rather than cutting it, when the path is too long. `path` may be among the arguments. */
bool path_format(Path *path, Error *error, const char *format, ...) PRINTF_LIKE(3);

bool path_is_file(const char *path);
bool path_is_folder(const char *path);
bool folder_has_file(const char *folder, const char *name);

/* Whether there is surely no such file, as opposed to a drive that does not answer. */
bool path_lacks_file(const char *path);

/* Whether both exist and are one. */
bool path_is_same(const char *a, const char *b);

/* The part after the last slash. */
const char *path_name(const char *path);

/* $XDG_CACHE_HOME, or ~/.cache. */
bool path_user_cache(Path *path, Error *error);

/* Creates the folder and its missing parents. */
bool folder_create(const char *path, mode_t mode, Error *error);

/* Checks, without creating anything, that the folder could be created or written to. */
bool folder_check_writable(const char *path, Error *error);

/* Appends the file to `content`, refusing one of more than `limit` bytes. */
bool file_read(const char *path, size_t limit, Bytes *content, Error *error);

typedef struct {
    const char *data; /* read-only; NULL for an empty file */
    size_t size;
} MappedFile;

bool file_map(const char *path, MappedFile *file, Error *error);
void file_unmap(MappedFile *file);

/* Empties it first, unless it has another name: a mounted Google Drive moves deleted files to a
 * bin, where they still fill the quota. */
void file_remove(const char *path);

/* Makes the folder's list of names survive a crash. */
bool folder_sync(const char *path, Error *error);

/* Write to `stream` without checks, then commit or discard. */
typedef struct {
    FILE *stream;
    Path temporary;
    Path destination;
} AtomicFile;

bool atomic_file_open(AtomicFile *file, const char *path, Error *error);

bool atomic_file_open_in(AtomicFile *file, const char *folder, const char *name, Error *error);

/* Reports any failed write, then syncs and renames. On failure nothing is left behind. */
bool atomic_file_commit(AtomicFile *file, Error *error);
void atomic_file_discard(AtomicFile *file);

/* Whether a name is one that an atomic file has before it is called `destination`. */
bool path_is_temporary_of(const char *name, const char *destination);

/* Commits if `ok`, and otherwise discards. */
bool atomic_file_finish(AtomicFile *file, bool ok, Error *error);

/* An atomic file in one call. */
bool file_write(const char *path, const void *data, size_t size, Error *error);

#endif
