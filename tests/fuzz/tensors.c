#include "fuzz/tensors.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/strings.h"

static void check_tensor(const TensorEntry *entry, TensorFile file) {
    const StoredTensor *tensor = &entry->stored;
    FUZZ_CHECK(entry->begin <= entry->end && entry->end <= file.size);
    FUZZ_CHECK(tensor->dims.rank >= 0 && tensor->dims.rank <= MAX_RANK);
    for (int axis = 0; axis < tensor->dims.rank; axis++) {
        FUZZ_CHECK(tensor->dims.at[axis] >= 0);
    }
    /* A small file must not make its reader allocate much. */
    size_t count = entry->is_readable ? dims_product(tensor->dims) : 0;
    FUZZ_CHECK(count <= file.size);
    float *values = malloc(count ? count * sizeof *values : 1);
    FUZZ_CHECK(values);
    Error error = {0};
    if (weights_read_as(&entry->stored, DTYPE_F32, values, NULL, &error)) {
        FUZZ_CHECK(first_non_finite(values, count) == count);
    } else {
        fuzz_refused(&error, file.path);
        /* Only its type or its values may be at fault: reading itself must not fail. */
        const char *reason = strstr(error.message, file.path) + strlen(file.path);
        FUZZ_CHECK_WITH(string_starts_with(reason, ": tensor '"), error.message);
    }
    free(values);
}

bool fuzz_read_tensors(Text content, TensorLister *list) {
    Error error = {0};
    TensorFile file;
    FUZZ_CHECK_WITH(tensor_file_open(fuzz_write("weights", content), &file, &error), error.message);
    Arena arena = {0};
    Bytes listed = {0};
    bool ok = list(file, &arena, &listed, &error) || fuzz_refused(&error, file.path);
    const TensorEntry *entries = BYTES_ITEMS(&listed, TensorEntry);
    FUZZ_CHECK(!ok || entries);
    for (size_t i = 0; ok && i < BYTES_COUNT(&listed, TensorEntry); i++) {
        check_tensor(&entries[i], file);
        for (size_t other = 0; other < i; other++) {
            FUZZ_CHECK(strcmp(entries[i].stored.name, entries[other].stored.name) != 0);
        }
    }
    bytes_free(&listed);
    arena_free(&arena);
    close(file.descriptor);
    return ok;
}
