#include "store/extent.h"

#include <inttypes.h>

bool extent_is_inside(Extent extent, TensorFile file) {
    return extent.begin <= file.size && extent.size <= file.size - extent.begin;
}

bool extent_load(TensorFile file, Extent extent, Arena *arena, Cursor *content, Error *error) {
    if (extent.size > HEADER_LIMIT) {
        return FAIL_INPUT(error, "it has a header of %" PRIu64 " bytes, over the limit of %d",
                          extent.size, HEADER_LIMIT);
    }
    char *data = arena_alloc(arena, extent.size, 1);
    *content = (Cursor){.at = data, .left = extent.size};
    return data ? tensor_file_read(file, extent.begin, data, extent.size, error)
                : FAIL_MEMORY(error);
}

bool extents_add(json_t *extents, const char *name, Extent extent, Error *error) {
    if (json_object_get(extents, name)) {
        return FAIL_INPUT(error, "it holds '%.200s' twice", name);
    }
    json_t *pair = json_pack("[II]", (json_int_t)extent.begin, (json_int_t)extent.size);
    return json_object_set_new_nocheck(extents, name, pair) == 0 || FAIL_MEMORY(error);
}

bool extents_find(const json_t *extents, const char *name, Extent *extent) {
    const json_t *pair = json_object_get(extents, name);
    *extent = (Extent){(uint64_t)json_integer_value(json_array_get(pair, 0)),
                       (uint64_t)json_integer_value(json_array_get(pair, 1))};
    return pair;
}
