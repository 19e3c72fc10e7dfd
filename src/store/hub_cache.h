/* One model's part of the cache that huggingface_hub keeps:
 *
 *     models--OWNER--NAME/blobs/ETAG               a file's content
 *                         snapshots/COMMIT/FILE    a relative link to its blob
 *                         refs/REVISION            the commit that a branch or tag last meant
 *                         .no_exist/COMMIT/FILE    says that the commit has no such file
 *     .locks/models--OWNER--NAME/ETAG.lock         held while the blob is written
 *
 * Callers check all names with hub_names.h. */
#ifndef PACKTRAIN_STORE_HUB_CACHE_H
#define PACKTRAIN_STORE_HUB_CACHE_H

#include "base/event.h"
#include "base/files.h"
#include "store/hub_names.h"

typedef struct {
    char hex[COMMIT_DIGITS + 1];
} Commit;

typedef struct {
    Path folder;
    Path locks;
    Commit commit; /* the functions that take a `file` work on this one */
} HubCache;

/* Creates nothing. */
bool hub_cache_open(const char *root, const char *model, HubCache *cache, Error *error);

bool hub_cache_snapshot(const HubCache *cache, Path *path, Error *error);

/* Sets the commit from an earlier visit; false when no snapshot of `revision` is kept. */
bool hub_cache_recall(HubCache *cache, const char *revision);

/* These two only save later work, so they pass over a cache that cannot be written. */
void hub_cache_remember(const HubCache *cache, const char *revision);
void hub_cache_mark_absent(const HubCache *cache, const char *file);

bool hub_cache_is_absent(const HubCache *cache, const char *file);

typedef bool BlobWriter(void *context, const char *path, Error *error);

/* Puts `file` into the snapshot. Holds the blob's lock while `write` makes the blob whole. */
bool hub_cache_add(const HubCache *cache, const char *file, const char *etag, BlobWriter *write,
                   void *context, Listener listener, Error *error);

#endif
