#include "store/file_digests.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/strings.h"
#include "store/safetensors.h"

enum { PIECE_BYTES = 1 << 20 };

typedef struct {
    uint64_t size;
    Digest whole;
    Digest tail;
} Reading;

/* Closes the file. `tail` counts bytes from the end. */
static bool read_through(TensorFile file, uint64_t tail, Reading *reading, Error *error) {
    char *piece = malloc(PIECE_BYTES);
    Hash hashes[2] = {hash_start(HASH_XXH3), hash_start(HASH_XXH3)};
    uint64_t tail_start = file.size - smaller(tail, file.size);
    bool ok = piece || FAIL_MEMORY(error);
    for (uint64_t at = 0, size = 0; ok && at < file.size; at += size) {
        size = smaller(PIECE_BYTES, (at < tail_start ? tail_start : file.size) - at);
        ok = tensor_file_read(file, at, piece, size, error);
        hash_add(&hashes[0], piece, ok ? size : 0);
        hash_add(&hashes[1], piece, ok && at >= tail_start ? size : 0);
    }
    ok = hash_finish_after(ok, &hashes[0], &reading->whole, error);
    ok = hash_finish_after(ok, &hashes[1], &reading->tail, error);
    reading->size = file.size;
    free(piece);
    close(file.descriptor);
    return ok;
}

static bool read_back(const char *folder, const char *name, uint64_t tail, Reading *reading,
                      Error *error) {
    Path path;
    TensorFile file;
    if (!path_format(&path, error, "%s/%s", folder, name) ||
        !tensor_file_open(path.text, &file, error)) {
        return false;
    }
    posix_fadvise(file.descriptor, 0, 0, POSIX_FADV_DONTNEED); /* so that the disk answers */
    return read_through(file, tail, reading, error);
}

bool file_digest(const char *path, Digest *digest, Error *error) {
    TensorFile file;
    Reading reading = {0};
    bool ok = tensor_file_open(path, &file, error) && read_through(file, 0, &reading, error);
    *digest = reading.whole;
    return ok;
}

static bool put(json_t *digests, const char *name, const Reading *reading, Error *error) {
    json_t *file_entry =
        json_pack("{s:I, s:s}", "bytes", (json_int_t)reading->size, "xxh3", reading->whole.hex);
    return json_object_set_new(digests, name, file_entry) == 0 || FAIL_MEMORY(error);
}

bool file_digests_add(json_t *digests, const char *folder, const char *name, Error *error) {
    Reading reading;
    return read_back(folder, name, 0, &reading, error) && put(digests, name, &reading, error);
}

typedef struct {
    TensorSource source;
    Hash hash;
    uint64_t size;
} Tally;

static bool read_and_tally(void *context, size_t index, float *values, Error *error) {
    Tally *tally = context;
    bool ok = tally->source.read(tally->source.context, index, values, error);
    size_t size = ok ? dims_product(tally->source.dims[index]) * sizeof *values : 0;
    hash_add(&tally->hash, values, size);
    tally->size += size;
    return ok;
}

bool file_digests_write_tensors(json_t *digests, const char *folder, const char *name,
                                TensorSource source, Error *error) {
    Tally tally = {source, hash_start(HASH_XXH3), 0};
    source.read = read_and_tally;
    source.context = &tally;
    Path path;
    bool ok = path_format(&path, error, "%s/%s", folder, name) &&
              safetensors_write(path.text, source, error);
    Digest written;
    ok = hash_finish_after(ok, &tally.hash, &written, error);
    Reading reading;
    return ok && read_back(folder, name, tally.size, &reading, error) &&
           (string_equal(reading.tail.hex, written.hex) ||
            FAIL_RUN(error, "%s: does not read back as it was written; check the disk",
                     path.text)) &&
           put(digests, name, &reading, error);
}

bool file_name_is_plain(const char *name) {
    return (name[0] && name[0] != '.' && !strchr(name, '/')) || string_equal(name, POOLING_FILE);
}

static bool check_one(const json_t *file_entry, const char *folder, const char *name, bool reads,
                      Error *error) {
    if (!file_name_is_plain(name)) {
        return FAIL_INPUT(error, "\"%.100s\" is not the name of a file in its folder", name);
    }
    Path path;
    if (!path_format(&path, error, "%s/%s", folder, name)) {
        return false;
    }
    if (path_lacks_file(path.text)) {
        return FAIL_INPUT(error, "%s is missing", name);
    }
    struct stat status;
    if (stat(path.text, &status) != 0) {
        return FAIL_RUN(error, "%s: cannot read the file: %s", name, strerror(errno));
    }
    json_int_t size = json_integer_value(json_object_get(file_entry, "bytes"));
    if (status.st_size != size) {
        return FAIL_INPUT(error, "%s has %lld bytes instead of %lld", name,
                          (long long)status.st_size, (long long)size);
    }
    Reading reading;
    if (reads && !read_back(folder, name, 0, &reading, error)) {
        error->kind = ERROR_RUN;
        return false;
    }
    return !reads ||
           string_equal(json_string_value(json_object_get(file_entry, "xxh3")),
                        reading.whole.hex) ||
           FAIL_INPUT(error, "%s has changed since it was written", name);
}

static bool check_all(const json_t *digests, const char *folder, bool reads, Error *error) {
    const char *name = NULL;
    json_t *file_entry = NULL;
    json_object_foreach ((json_t *)digests, name, file_entry) {
        if (!check_one(file_entry, folder, name, reads, error)) {
            return false;
        }
    }
    return true;
}

bool file_digests_check(const json_t *digests, const char *folder, Error *error) {
    return check_all(digests, folder, true, error);
}

bool file_digests_check_sizes(const json_t *digests, const char *folder, Error *error) {
    return check_all(digests, folder, false, error);
}
