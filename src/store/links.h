/* Where the symbolic links among a model's files may lead. An archive or a clone can bring any. */
#ifndef PACKTRAIN_STORE_LINKS_H
#define PACKTRAIN_STORE_LINKS_H

#include "base/error.h"

/* Fails unless the existing file at `path` really lies in `folder` or, if that is a snapshot in a
 * hub cache, among the cache's blobs. */
bool links_stay_inside(const char *folder, const char *path, Error *error);

#endif
