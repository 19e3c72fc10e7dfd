/* Compiled programs on disk, in packtrain/programs under the user's cache folder.
 * An entry is machine code, so the folder must belong to the user and be closed to others. */
#ifndef PACKTRAIN_DEVICE_CACHE_H
#define PACKTRAIN_DEVICE_CACHE_H

#include "base/files.h"
#include "base/hash.h"

typedef struct {
    const char *data;
    size_t size;
    MappedFile file;
} CacheEntry;

/* Makes this thread keep programs under `root`, which it borrows, or again in the user's cache for
 * NULL. What the user's cache already has is copied there. */
void cache_choose_root(const char *root);

/* False when the entry is absent, damaged or of another format version. */
bool cache_open(const Digest *key, CacheEntry *entry);
void cache_close(CacheEntry *entry);

/* Also removes the entries that were used longest ago, once the cache has outgrown its limit. */
bool cache_store(const Digest *key, const void *data, size_t size, Error *error);

#endif
