#include "store/safetensors.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "base/strings.h"

#define FAIL_DAMAGED(error, file, format, ...)                                                     \
    FAIL_INPUT(error, "%s: not a valid safetensors file: " format "; get a fresh copy of it",      \
               (file).path, __VA_ARGS__)

static bool read_header_size(TensorFile file, uint64_t *size, Error *error) {
    if (file.size < sizeof *size) {
        return FAIL_DAMAGED(error, file, "it has only %" PRIu64 " bytes", file.size);
    }
    if (!tensor_file_read(file, 0, size, sizeof *size, error)) {
        return false;
    }
    if (*size > HEADER_LIMIT) {
        return FAIL_DAMAGED(error, file, "its header of %" PRIu64 " bytes is over the limit of %d",
                            *size, HEADER_LIMIT);
    }
    return *size <= file.size - sizeof *size ||
           FAIL_DAMAGED(error, file, "it is cut short at %" PRIu64 " bytes, inside its header",
                        file.size);
}

static json_t *read_header(TensorFile file, uint64_t size, Error *error) {
    char *text = malloc(size + 1);
    json_t *header = NULL;
    if (text ? tensor_file_read(file, sizeof size, text, size, error) : FAIL_MEMORY(error)) {
        json_error_t problem;
        header = json_loadb(text, size, JSON_REJECT_DUPLICATES, &problem);
        if (!json_is_object(header)) {
            (void)FAIL_DAMAGED(error, file, "its header is not a JSON object (%s)",
                               header ? "found a list" : problem.text);
            json_decref(header);
            header = NULL;
        }
    }
    free(text);
    return header;
}

/* Empty axes count as 1 towards the limit, so that no product of some of the sizes overflows. */
static bool parse_dims(const json_t *shape, Dims *dims) {
    int64_t room = INT64_MAX / 8;
    for (size_t i = 0; i < json_array_size(shape); i++) {
        const json_t *item = json_array_get(shape, i);
        int64_t size = json_integer_value(item);
        if (!json_is_integer(item) || size < 0 || size > room) {
            return false;
        }
        room /= size ? size : 1;
        dims->at[dims->rank++] = size;
    }
    return json_is_array(shape);
}

static void parse_type(TensorEntry *entry) {
    static const char *const names[] = {
        [DTYPE_F32] = "F32", [DTYPE_BF16] = "BF16", [DTYPE_F16] = "F16"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (string_equal(entry->type_name, names[i])) {
            entry->is_readable = true;
            entry->stored.dtype = (DType)i;
        }
    }
}

/* Fills in an entry that has its name. Its type name is borrowed from `fields`. */
static bool parse_entry(TensorFile file, uint64_t data_start, json_t *fields, TensorEntry *entry,
                        Error *error) {
    const char *name = entry->stored.name;
    json_t *shape;
    json_int_t begin;
    json_int_t end;
    if (json_unpack(fields, "{s:s, s:o, s:[II!]}", "dtype", &entry->type_name, "shape", &shape,
                    "data_offsets", &begin, &end) != 0) {
        return FAIL_DAMAGED(error, file, "tensor '%s' needs a dtype, a shape and two offsets",
                            name);
    }
    if (json_array_size(shape) > MAX_RANK) {
        return FAIL_INPUT(error, "%s: tensor '%s' has %zu dimensions, over the limit of %d",
                          file.path, name, json_array_size(shape), MAX_RANK);
    }
    if (!parse_dims(shape, &entry->stored.dims)) {
        return FAIL_DAMAGED(error, file, "tensor '%s' has an impossible shape", name);
    }
    if (begin < 0 || end < begin) {
        return FAIL_DAMAGED(error, file, "tensor '%s' has impossible offsets", name);
    }
    entry->begin = data_start + (uint64_t)begin;
    entry->end = data_start + (uint64_t)end;
    parse_type(entry);
    Shape stored = {entry->stored.dtype, entry->stored.dims};
    return !entry->is_readable || shape_bytes(stored) == entry->end - entry->begin ||
           FAIL_DAMAGED(error, file, "tensor '%s' has %lld bytes, but %s %s takes %zu", name,
                        end - begin, entry->type_name, dims_text(stored.dims).text,
                        shape_bytes(stored));
}

static bool parse_entries(TensorFile file, uint64_t data_start, json_t *header, Arena *arena,
                          TensorEntry *entries, Error *error) {
    const char *name;
    json_t *fields;
    json_object_foreach (header, name, fields) {
        TensorEntry *entry = entries++;
        entry->stored = (StoredTensor){.name = name, .path = file.path};
        entry->descriptor = file.descriptor;
        if (!parse_entry(file, data_start, fields, entry, error)) {
            return false;
        }
        entry->stored.name = arena_printf(arena, "%s", name);
        entry->type_name = arena_printf(arena, "%s", entry->type_name);
        if (!entry->stored.name || !entry->type_name) {
            return FAIL_MEMORY(error);
        }
    }
    return true;
}

static int compare_places(const void *first, const void *second) {
    const TensorEntry *a = first;
    const TensorEntry *b = second;
    return a->begin != b->begin ? (a->begin > b->begin) - (a->begin < b->begin)
                                : (a->end > b->end) - (a->end < b->end);
}

/* The format demands that the tensors cover the rest of the file exactly. Sorts them. */
static bool check_layout(TensorFile file, uint64_t data_start, TensorEntry *entries, size_t count,
                         Error *error) {
    qsort(entries, count, sizeof *entries, compare_places);
    uint64_t covered = data_start;
    for (size_t i = 0; i < count; i++) {
        if (entries[i].begin != covered) {
            return FAIL_DAMAGED(error, file, "tensor '%s' %s", entries[i].stored.name,
                                entries[i].begin < covered ? "overlaps another" : "follows a gap");
        }
        covered = entries[i].end;
    }
    return covered == file.size ||
           FAIL_DAMAGED(error, file, "it is %s, with %" PRIu64 " bytes instead of %" PRIu64,
                        file.size < covered ? "cut short" : "too long", file.size, covered);
}

bool safetensors_list(TensorFile file, Arena *arena, Bytes *entries, Error *error) {
    uint64_t size;
    json_t *header = read_header_size(file, &size, error) ? read_header(file, size, error) : NULL;
    if (!header) {
        return false;
    }
    json_object_del(header, "__metadata__");
    uint64_t data_start = sizeof size + size;
    size_t count = json_object_size(header);
    TensorEntry *listed = calloc(count + 1, sizeof *listed);
    bool ok = (listed || FAIL_MEMORY(error)) &&
              parse_entries(file, data_start, header, arena, listed, error) &&
              check_layout(file, data_start, listed, count, error);
    if (ok) {
        bytes_append(entries, listed, count * sizeof *listed);
    }
    free(listed);
    json_decref(header);
    return ok && (!entries->failed || FAIL_MEMORY(error));
}
