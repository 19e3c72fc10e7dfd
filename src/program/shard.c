#include "program/shard.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

Shard shard_over(Dims dims, size_t devices) {
    Shard shard = {.is_split = devices > 1 && dims.rank == 2 && dims_product(dims) > 1,
                   .dims = dims};
    if (shard.is_split) {
        int64_t count = (int64_t)devices;
        int64_t *sizes = shard.dims.at;
        shard.axis = sizes[0] % count != 0 && (sizes[1] % count == 0 || sizes[1] > sizes[0]);
        shard.padding = (count - sizes[shard.axis] % count) % count;
        sizes[shard.axis] = (sizes[shard.axis] + shard.padding) / count;
    }
    return shard;
}

void *shard_allocate(Shard shard, Shape whole, Error *error) {
    whole.dims.at[shard.axis] += shard.padding;
    void *values = calloc(shape_bytes(whole) + 1, 1);
    (void)(values || FAIL_MEMORY(error));
    return values;
}

static void rearrange(Shard shard, Shape whole, char *parts, char *matrix, bool joins) {
    size_t each = dtype_size(whole.dtype);
    size_t width = (size_t)whole.dims.at[1];
    size_t part_height = (size_t)shard.dims.at[0];
    size_t part_width = (size_t)shard.dims.at[1];
    for (size_t row = 0; row < (size_t)whole.dims.at[0]; row++) {
        for (size_t column = 0; column < width; column += part_width) {
            size_t device = shard.axis == 0 ? row / part_height : column / part_width;
            char *in_part = parts + (device * part_height + row % part_height) * part_width * each;
            char *in_matrix = matrix + (row * width + column) * each;
            memcpy(joins ? in_matrix : in_part, joins ? in_part : in_matrix,
                   smaller(part_width, width - column) * each);
        }
    }
}

Array *shard_upload(const Devices *devices, Shard shard, Shape whole, void *values, Error *error) {
    Shape part = {whole.dtype, shard.dims};
    if (!shard.is_split) {
        return array_replicate(devices, whole, values, error);
    }
    if (shard.axis == 0) { /* the parts lie in order already */
        return array_split(devices, part, values, error);
    }
    void *parts = shard_allocate(shard, whole, error);
    if (!parts) {
        return NULL;
    }
    rearrange(shard, whole, parts, values, false);
    Array *array = array_split(devices, part, parts, error);
    free(parts);
    return array;
}

void shard_join(Shard shard, Shape whole, void *parts, void *values) {
    rearrange(shard, whole, parts, values, true);
}
