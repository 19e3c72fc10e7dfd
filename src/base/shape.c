#include "base/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

size_t dtype_size(DType dtype) {
    static const size_t sizes[] = {[DTYPE_F32] = 4, [DTYPE_BF16] = 2, [DTYPE_F16] = 2,
                                   [DTYPE_I32] = 4, [DTYPE_U32] = 4,  [DTYPE_BOOL] = 1};
    return sizes[dtype];
}

const char *dtype_name(DType dtype) {
    static const char *const NAMES[] = {
        [DTYPE_F32] = "f32", [DTYPE_BF16] = "bf16", [DTYPE_F16] = "fp16",
        [DTYPE_I32] = "i32", [DTYPE_U32] = "u32",   [DTYPE_BOOL] = "bool"};
    return NAMES[dtype];
}

bool dtype_is_float(DType dtype) {
    return dtype == DTYPE_F32 || dtype == DTYPE_BF16 || dtype == DTYPE_F16;
}

bool dims_equal(Dims a, Dims b) {
    return a.rank == b.rank && memcmp(a.at, b.at, (size_t)a.rank * sizeof *a.at) == 0;
}

size_t dims_product(Dims dims) {
    size_t product = 1;
    for (int i = 0; i < dims.rank; i++) {
        product *= (size_t)dims.at[i];
    }
    return product;
}

size_t shape_bytes(Shape shape) {
    return dims_product(shape.dims) * dtype_size(shape.dtype);
}

DimsText dims_text(Dims dims) {
    DimsText result = {"["};
    size_t used = 1;
    for (int i = 0; i < dims.rank; i++) {
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64,
                                 i ? ", " : "", dims.at[i]);
    }
    result.text[used] = ']';
    return result;
}
