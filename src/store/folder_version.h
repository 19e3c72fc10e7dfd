/* Tells whether a folder's files have changed, without reading them. */
#ifndef PACKTRAIN_STORE_FOLDER_VERSION_H
#define PACKTRAIN_STORE_FOLDER_VERSION_H

#include "base/hash.h"

/* Adds the name, identity, size and times of each file directly in the folder, following links.
 * Where those cannot vouch for the content, the hash differs from every earlier one. */
void folder_version_hash(const char *folder, Hash *hash);

#endif
