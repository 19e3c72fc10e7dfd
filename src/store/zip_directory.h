/* Where the members of an uncompressed zip or zip64 archive lie, which libzip does not tell. */
#ifndef PACKTRAIN_STORE_ZIP_DIRECTORY_H
#define PACKTRAIN_STORE_ZIP_DIRECTORY_H

#include "store/extent.h"

#define ZIP_MEMBER_SIGNATURE "PK\3\4"

/* Adds each member to `extents`, under its name without the first folder. Messages have no path. */
bool zip_directory_read(TensorFile file, Arena *arena, json_t *extents, Error *error);

#endif
