/* Tensors as runs of bytes in open files, whichever format told where they lie. */
#ifndef PACKTRAIN_STORE_TENSOR_FILE_H
#define PACKTRAIN_STORE_TENSOR_FILE_H

#include "base/arena.h"
#include "store/weights.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "weight files are little-endian");

/* The most bytes that may describe a file's tensors. */
enum { HEADER_LIMIT = 16 * 1024 * 1024 };

typedef struct {
    const char *path;
    int descriptor;
    uint64_t size;
} TensorFile;

typedef struct {
    StoredTensor stored; /* first, so that its address is the entry's */
    int descriptor;
    uint64_t begin, end;   /* from the start of the file */
    Dims strides;          /* in elements; may be left empty for row-major order */
    const char *type_name; /* for messages */
    bool is_readable;
} TensorEntry;

/* A format's reader: appends a checked TensorEntry to `entries` for each tensor of the file. */
typedef bool TensorLister(TensorFile file, Arena *arena, Bytes *entries, Error *error);

/* `path` is borrowed; the caller closes the descriptor. */
bool tensor_file_open(const char *path, TensorFile *file, Error *error);
bool tensor_file_read(TensorFile file, uint64_t offset, void *data, size_t size, Error *error);

/* The position of the first NaN or infinity, or `count`. */
size_t first_non_finite(const float *values, size_t count);

#endif
