#include "store/tensor_file.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sizes.h"

bool tensor_file_open(const char *path, TensorFile *file, Error *error) {
    struct stat status;
    int descriptor = stat(path, &status) == 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0) {
        return FAIL_INPUT(error, "%s: cannot read the file: %s", path, strerror(errno));
    }
    *file = (TensorFile){path, descriptor, (uint64_t)status.st_size};
    return true;
}

bool tensor_file_read(TensorFile file, uint64_t offset, void *data, size_t size, Error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t got =
            pread(file.descriptor, (char *)data + done, size - done, (off_t)(offset + done));
        if (got > 0) {
            done += (size_t)got;
        } else if (got == 0 || errno != EINTR) {
            return FAIL_INPUT(error, "%s: cannot read the file: %s", file.path,
                              got ? strerror(errno) : "it became shorter while in use");
        }
    }
    return true;
}

size_t first_non_finite(const float *values, size_t count) {
    size_t at = 0;
    while (at < count && isfinite(values[at])) {
        at++;
    }
    return at;
}

static float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static float float_from_f16(uint32_t bits) {
    uint32_t exponent = bits >> 10 & 0x1f;
    uint32_t fraction = bits & 0x3ff;
    uint32_t wide_exponent = exponent == 0x1f ? 0xff : exponent + (127 - 15);
    float magnitude = exponent ? float_from_bits(wide_exponent << 23 | fraction << 13)
                               : (float)fraction * 0x1p-24f;
    return bits & 0x8000 ? -magnitude : magnitude;
}

/* The 16-bit values lie at the front of `values`; going backwards overwrites none too soon. */
static void widen_in_place(DType dtype, float *values, size_t count) {
    for (size_t i = count; i-- > 0;) {
        uint16_t bits;
        memcpy(&bits, (char *)values + i * sizeof bits, sizeof bits);
        values[i] =
            dtype == DTYPE_F16 ? float_from_f16(bits) : float_from_bits((uint32_t)bits << 16);
    }
}

static bool is_row_major(const TensorEntry *entry) {
    int64_t stride = 1;
    for (int axis = entry->strides.rank; axis-- > 0;) {
        if (entry->stored.dims.at[axis] != 1 && entry->strides.at[axis] != stride) {
            return false;
        }
        stride *= entry->stored.dims.at[axis];
    }
    return true;
}

/* Copies a view's elements from `span` to `out` in row-major order. */
static void gather(const TensorEntry *entry, const char *span, char *out) {
    const Dims *dims = &entry->stored.dims;
    size_t size = dtype_size(entry->stored.dtype);
    int64_t index[MAX_RANK] = {0};
    int64_t from = 0;
    for (size_t left = dims_product(*dims); left > 0; left--, out += size) {
        memcpy(out, span + (size_t)from * size, size);
        int axis = dims->rank - 1;
        for (; axis >= 0 && index[axis] + 1 == dims->at[axis]; axis--) {
            from -= index[axis] * entry->strides.at[axis];
            index[axis] = 0;
        }
        if (axis >= 0) {
            from += entry->strides.at[axis];
            index[axis]++;
        }
    }
}

/* A view can only be read whole. */
static bool read_elements(const TensorEntry *entry, size_t first, size_t count, void *out,
                          Error *error) {
    TensorFile file = {.path = entry->stored.path, .descriptor = entry->descriptor};
    size_t each = dtype_size(entry->stored.dtype);
    if (is_row_major(entry)) {
        return tensor_file_read(file, entry->begin + first * each, out, count * each, error);
    }
    size_t size = entry->end - entry->begin;
    char *span = malloc(size);
    bool ok = span ? tensor_file_read(file, entry->begin, span, size, error) : FAIL_MEMORY(error);
    if (ok) {
        gather(entry, span, out);
    }
    free(span);
    return ok;
}

static bool read_piece(const TensorEntry *entry, size_t first, size_t count, float *values,
                       Error *error) {
    const StoredTensor *tensor = &entry->stored;
    if (!read_elements(entry, first, count, values, error)) {
        return false;
    }
    if (tensor->dtype != DTYPE_F32) {
        widen_in_place(tensor->dtype, values, count);
    }
    size_t bad = first_non_finite(values, count);
    return bad == count ||
           FAIL_INPUT(error,
                      "%s: tensor '%s' holds a value that is not finite, at element %zu; the "
                      "file is damaged or its training diverged, so use another checkpoint",
                      tensor->path, tensor->name, first + bad);
}

void weights_narrow(const float *values, size_t count, void *out) {
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        uint16_t narrow = (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
        memcpy((char *)out + i * sizeof narrow, &narrow, sizeof narrow);
    }
}

bool weights_read_as(const StoredTensor *tensor, DType dtype, void *values, Hash *hash,
                     Error *error) {
    enum { PIECE = 1 << 18 };
    const TensorEntry *entry = (const TensorEntry *)tensor;
    if (!entry->is_readable) {
        return FAIL_INPUT(error,
                          "%s: tensor '%s' is stored as %s; use a copy of the model in float32, "
                          "float16 or bfloat16",
                          tensor->path, tensor->name, entry->type_name);
    }
    size_t total = dims_product(tensor->dims);
    size_t most = is_row_major(entry) ? smaller(total, PIECE) : total;
    bool is_direct = values && dtype == DTYPE_F32;
    float *spare = is_direct ? NULL : calloc(most + 1, sizeof *spare);
    bool ok = is_direct || spare || FAIL_MEMORY(error);
    for (size_t first = 0; ok && first < total; first += most) {
        size_t count = smaller(most, total - first);
        float *piece = is_direct ? (float *)values + first : spare;
        ok = read_piece(entry, first, count, piece, error);
        if (ok && hash) {
            hash_add(hash, piece, count * sizeof *piece);
        }
        if (ok && values && !is_direct) {
            weights_narrow(piece, count, (char *)values + first * dtype_size(dtype));
        }
    }
    free(spare);
    return ok;
}
