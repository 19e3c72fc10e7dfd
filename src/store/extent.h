/* Runs of bytes in a file, as the file itself claims them. Messages have no path. */
#ifndef PACKTRAIN_STORE_EXTENT_H
#define PACKTRAIN_STORE_EXTENT_H

#include <jansson.h>

#include "store/cursor.h"
#include "store/tensor_file.h"

typedef struct {
    uint64_t begin, size;
} Extent;

bool extent_is_inside(Extent extent, TensorFile file);

/* Reads an extent that is inside the file into `arena`, refusing one over HEADER_LIMIT. */
bool extent_load(TensorFile file, Extent extent, Arena *arena, Cursor *content, Error *error);

/* A JSON object serves as a table of extents by name. A repeated name is an error. */
bool extents_add(json_t *extents, const char *name, Extent extent, Error *error);
bool extents_find(const json_t *extents, const char *name, Extent *extent);

#endif
