/* Element types and array shapes, shared by graphs, device buffers and weight files. */
#ifndef PACKTRAIN_BASE_SHAPE_H
#define PACKTRAIN_BASE_SHAPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { DTYPE_F32, DTYPE_BF16, DTYPE_F16, DTYPE_I32, DTYPE_U32, DTYPE_BOOL } DType;

enum { MAX_RANK = 6 };

/* A short list of integers: sizes (row-major) or axis numbers. A zeroed one is a scalar's. */
typedef struct {
    int rank;
    int64_t at[MAX_RANK];
} Dims;

#define DIMS(...) ((Dims){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})
#define NO_DIMS ((Dims){0})

typedef struct {
    DType dtype;
    Dims dims;
} Shape;

size_t dtype_size(DType dtype);
const char *dtype_name(DType dtype); /* "bf16" */
bool dtype_is_float(DType dtype);

bool dims_equal(Dims a, Dims b);
size_t dims_product(Dims dims);
size_t shape_bytes(Shape shape);

/* "[768, 3072]", for messages. */
typedef struct {
    char text[MAX_RANK * 22 + 3];
} DimsText;

DimsText dims_text(Dims dims);

#endif
