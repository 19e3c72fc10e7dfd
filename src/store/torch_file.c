#include "store/torch_file.h"

#include <string.h>

#include "base/strings.h"
#include "store/torch_tensors.h"
#include "store/zip_directory.h"

/* The number that the first pickle of the legacy format holds, and how far in it can end. */
#define LEGACY_MAGIC "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"
enum { START_SIZE = 32, LEGACY_VERSION = 1001 };

typedef struct {
    TensorFile file;
    Arena scratch;
    Pickle state;
    json_t *extents;
} TorchFile;

static bool read_pickle(TorchFile *torch, Cursor *input, Pickle *pickle, Error *error) {
    return pickle_read(input, torch_allows, &torch->scratch, pickle, error);
}

/* Since PyTorch 1.6: a zip archive with the pickle as one member and each storage as another. */
static bool read_zip(TorchFile *torch, Error *error) {
    if (!zip_directory_read(torch->file, &torch->scratch, torch->extents, error)) {
        return false;
    }
    Extent extent;
    Cursor content;
    if (extents_find(torch->extents, "byteorder", &extent) &&
        !(extent_load(torch->file, extent, &torch->scratch, &content, error) &&
          (cursor_starts_with(content, "little") ||
           FAIL_INPUT(error, "its numbers are not little-endian")))) {
        return false;
    }
    if (!extents_find(torch->extents, "data.pkl", &extent)) {
        return FAIL_INPUT(error, "it is a zip archive without the data.pkl that torch.save writes");
    }
    return extent_load(torch->file, extent, &torch->scratch, &content, error) &&
           read_pickle(torch, &content, &torch->state, error);
}

/* Only the pickle tells a storage's type, and so where the next one begins. */
static bool collect_element_sizes(const PickleValue *ids, json_t *sizes, Error *error) {
    for (size_t i = 0; i < ids->count; i++) {
        TorchStorage storage;
        if (!torch_storage_parse(ids->items[i], &storage, error)) {
            return false;
        }
        json_t *size = json_integer((json_int_t)storage.type->size);
        if (json_object_set_new_nocheck(sizes, storage.key, size) != 0) {
            return FAIL_MEMORY(error);
        }
    }
    return true;
}

/* A storage is its count of elements, in 64 bits, and then the elements. Advances `at`. */
static bool add_legacy_storage(TorchFile *torch, const PickleValue *key, const json_t *sizes,
                               uint64_t *at, Error *error) {
    const json_t *size = key->kind == PICKLE_TEXT ? json_object_get(sizes, key->text) : NULL;
    if (!size) {
        return FAIL_INPUT(error, "it lists a storage that its pickle does not describe");
    }
    uint64_t count = 0;
    if (extent_is_inside((Extent){*at, sizeof count}, torch->file) &&
        !tensor_file_read(torch->file, *at, &count, sizeof count, error)) {
        return false;
    }
    Extent extent = {.begin = *at + sizeof count};
    if (__builtin_mul_overflow(count, json_integer_value(size), &extent.size) ||
        !extent_is_inside(extent, torch->file)) {
        return FAIL_INPUT(error, "it is cut short, inside its tensors");
    }
    *at = extent.begin + extent.size;
    return extents_add(torch->extents, torch_extent_name(key->text).text, extent, error);
}

/* Five pickles (a magic number, a version, facts of the machine, the state, the keys of the
 * storages), and then the storages in the order of those keys. */
static bool read_legacy(TorchFile *torch, Error *error) {
    Extent head = {0, torch->file.size < HEADER_LIMIT ? torch->file.size : HEADER_LIMIT};
    Cursor input;
    if (!extent_load(torch->file, head, &torch->scratch, &input, error)) {
        return false;
    }
    Pickle unused;
    Pickle version;
    Pickle keys;
    Pickle *pickles[] = {&unused, &version, &unused, &torch->state, &keys};
    for (size_t i = 0; i < COUNT_OF(pickles); i++) {
        if (!read_pickle(torch, &input, pickles[i], error)) {
            return input.ran_out && head.size < torch->file.size &&
                   FAIL_INPUT(error, "its pickles are over the limit of %d bytes", HEADER_LIMIT);
        }
    }
    if (version.root->integer != LEGACY_VERSION) {
        return FAIL_INPUT(error, "it is in an unknown version of PyTorch's legacy format");
    }
    json_t *sizes = json_object();
    uint64_t at = head.size - input.left;
    bool ok = collect_element_sizes(&torch->state.persistent, sizes, error);
    for (size_t i = 0; ok && i < keys.root->count; i++) {
        ok = add_legacy_storage(torch, keys.root->items[i], sizes, &at, error);
    }
    json_decref(sizes);
    return ok;
}

static bool read_either(TorchFile *torch, Error *error) {
    Extent first = {0, torch->file.size < START_SIZE ? torch->file.size : START_SIZE};
    Cursor start;
    if (!extent_load(torch->file, first, &torch->scratch, &start, error)) {
        return false;
    }
    if (cursor_starts_with(start, ZIP_MEMBER_SIGNATURE)) {
        return read_zip(torch, error);
    }
    if (memmem(start.at, start.left, LEGACY_MAGIC, strlen(LEGACY_MAGIC))) {
        return read_legacy(torch, error);
    }
    return FAIL_INPUT(error, "it does not start like a file from torch.save");
}

bool torch_file_list(TensorFile file, Arena *arena, Bytes *entries, Error *error) {
    TorchFile torch = {.file = file, .extents = json_object()};
    Error cause;
    bool ok = read_either(&torch, &cause) &&
              torch_tensors_list(file, torch.state.root, torch.extents, arena, entries, &cause);
    json_decref(torch.extents);
    arena_free(&torch.scratch);
    if (ok) {
        return true;
    }
    /* The system's failures are no fault of the content, and a failed read names the path. */
    if (cause.kind != ERROR_INPUT || string_starts_with(cause.message, file.path)) {
        *error = cause;
        return false;
    }
    return FAIL_INPUT(error,
                      "%s: %s; get a fresh copy or, if you trust the file, load the model in "
                      "Python and write it to a folder with save_pretrained",
                      file.path, cause.message);
}
