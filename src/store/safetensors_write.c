#include "store/safetensors.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static json_t *describe_tensor(Dims dims, size_t begin, size_t end) {
    json_t *shape = json_array();
    int failures = 0;
    for (int i = 0; i < dims.rank; i++) {
        failures |= json_array_append_new(shape, json_integer(dims.at[i]));
    }
    json_t *fields = failures ? NULL
                              : json_pack("{s:s, s:O, s:[II]}", "dtype", "F32", "shape", shape,
                                          "data_offsets", (json_int_t)begin, (json_int_t)end);
    json_decref(shape);
    return fields;
}

static bool write_header(AtomicFile *file, TensorSource source, Error *error) {
    json_t *header = json_pack("{s:{s:s}}", "__metadata__", "format", "pt");
    bool ok = true;
    for (size_t i = 0, begin = 0; ok && i < source.count; i++) {
        const char *name = source.names[i];
        size_t end = begin + dims_product(source.dims[i]) * sizeof(float);
        ok =
            (!json_object_get(header, name) &&
             json_object_set_new(header, name, describe_tensor(source.dims[i], begin, end)) == 0) ||
            FAIL_RUN(error, "%s: cannot store a tensor named '%s'", file->destination.text, name);
        begin = end;
    }
    char *text = ok ? json_dumps(header, JSON_COMPACT) : NULL;
    ok = ok && (text || FAIL_MEMORY(error));
    if (ok) {
        uint64_t size = (strlen(text) + 7) / 8 * 8; /* padded with spaces, to align the tensors */
        fwrite(&size, sizeof size, 1, file->stream);
        fprintf(file->stream, "%-*s", (int)size, text);
    }
    free(text);
    json_decref(header);
    return ok;
}

static bool write_tensor(AtomicFile *file, TensorSource source, size_t index, Error *error) {
    size_t count = dims_product(source.dims[index]);
    float *values = calloc(count + 1, sizeof *values);
    bool ok = (values || FAIL_MEMORY(error)) && source.read(source.context, index, values, error) &&
              (first_non_finite(values, count) == count ||
               FAIL_RUN(error,
                        "%s: not written, because tensor '%s' is no longer finite; try a lower "
                        "learning rate",
                        file->destination.text, source.names[index]));
    if (ok) {
        fwrite(values, sizeof *values, count, file->stream);
    }
    free(values);
    return ok;
}

bool safetensors_write(const char *path, TensorSource source, Error *error) {
    AtomicFile file;
    bool ok = atomic_file_open(&file, path, error) && write_header(&file, source, error);
    for (size_t i = 0; ok && i < source.count && !ferror(file.stream); i++) {
        ok = write_tensor(&file, source, i, error);
    }
    if (!ok) {
        atomic_file_discard(&file);
    }
    return ok && atomic_file_commit(&file, error);
}
