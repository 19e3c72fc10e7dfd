#include "store/zip_directory.h"

#include <string.h>

enum {
    END_SIZE = 22,
    LONGEST_COMMENT = 0xffff,
    LOCATOR_SIZE = 20,
    END64_SIZE = 56,
    LOCAL_HEADER_SIZE = 30,
    ZIP64_FIELD = 1,
    ENCRYPTED = 1,
};

static bool fail_damaged(Error *error) {
    return FAIL_INPUT(error, "its zip directory is damaged");
}

/* Reads a record that must lie inside the file and start with `signature`. */
static bool load(TensorFile file, Extent extent, const char *signature, Arena *arena,
                 Cursor *record, Error *error) {
    return (extent_is_inside(extent, file) || fail_damaged(error)) &&
           extent_load(file, extent, arena, record, error) &&
           (cursor_starts_with(*record, signature) || fail_damaged(error));
}

static bool find_directory64(TensorFile file, Cursor locator, Arena *arena, Extent *directory,
                             Error *error) {
    cursor_take(&locator, 8); /* signature, disk */
    Cursor end;
    if (!load(file, (Extent){cursor_number(&locator, 8), END64_SIZE}, "PK\6\6", arena, &end,
              error)) {
        return false;
    }
    cursor_take(&end, 40); /* signature, size, versions, disks, counts */
    directory->size = cursor_number(&end, 8);
    directory->begin = cursor_number(&end, 8);
    return true;
}

static bool find_directory(TensorFile file, Arena *arena, Extent *directory, Error *error) {
    uint64_t size = LOCATOR_SIZE + END_SIZE + LONGEST_COMMENT;
    size = size < file.size ? size : file.size;
    Cursor tail;
    if (!extent_load(file, (Extent){file.size - size, size}, arena, &tail, error)) {
        return false;
    }
    for (size_t back = LOCATOR_SIZE + END_SIZE; back <= tail.left; back++) {
        Cursor end = {.at = tail.at + tail.left - back, .left = back};
        Cursor locator = cursor_take(&end, LOCATOR_SIZE);
        if (!cursor_starts_with(end, "PK\5\6")) {
            continue;
        }
        if (cursor_starts_with(locator, "PK\6\7")) {
            return find_directory64(file, locator, arena, directory, error);
        }
        cursor_take(&end, 12); /* signature, disks, counts */
        directory->size = cursor_number(&end, 4);
        directory->begin = cursor_number(&end, 4);
        return true;
    }
    return FAIL_INPUT(error, "it is cut short: the end of its zip directory is missing");
}

static Cursor find_zip64_field(Cursor extra) {
    while (extra.left) {
        uint64_t id = cursor_number(&extra, 2);
        Cursor field = cursor_take(&extra, cursor_number(&extra, 2));
        if (id == ZIP64_FIELD) {
            return field;
        }
    }
    return extra;
}

/* The zip64 field holds, in a fixed order, just the numbers that did not fit. */
static uint64_t widen(uint64_t number, Cursor *zip64) {
    return number == UINT32_MAX ? cursor_number(zip64, 8) : number;
}

/* The local header has a length of its own: PyTorch pads it to align the data. */
static bool skip_local_header(TensorFile file, Arena *arena, Extent *member, Error *error) {
    Cursor header;
    if (!load(file, (Extent){member->begin, LOCAL_HEADER_SIZE}, ZIP_MEMBER_SIGNATURE, arena,
              &header, error)) {
        return false;
    }
    cursor_take(&header, LOCAL_HEADER_SIZE - 4);
    uint64_t name_size = cursor_number(&header, 2);
    member->begin += LOCAL_HEADER_SIZE + name_size + cursor_number(&header, 2);
    return extent_is_inside(*member, file) || fail_damaged(error);
}

static bool add_member(TensorFile file, Cursor *directory, Arena *arena, json_t *extents,
                       Error *error) {
    bool is_signed = cursor_starts_with(cursor_take(directory, 8), "PK\1\2"); /* and versions */
    uint64_t flags = cursor_number(directory, 2);
    uint64_t method = cursor_number(directory, 2);
    cursor_take(directory, 8); /* time, checksum */
    uint64_t packed_size = cursor_number(directory, 4);
    Extent member = {.size = cursor_number(directory, 4)};
    uint64_t name_size = cursor_number(directory, 2);
    uint64_t extra_size = cursor_number(directory, 2);
    uint64_t comment_size = cursor_number(directory, 2);
    cursor_take(directory, 8); /* disk, attributes */
    member.begin = cursor_number(directory, 4);
    Cursor path = cursor_take(directory, name_size);
    Cursor zip64 = find_zip64_field(cursor_take(directory, extra_size));
    cursor_take(directory, comment_size);
    member.size = widen(member.size, &zip64);
    packed_size = widen(packed_size, &zip64);
    member.begin = widen(member.begin, &zip64);
    if (!is_signed || directory->ran_out || zip64.ran_out) {
        return fail_damaged(error);
    }
    const char *name = arena_copy(arena, path.at, path.left);
    if (!name) {
        return FAIL_MEMORY(error);
    }
    if (method || flags & ENCRYPTED) {
        return FAIL_INPUT(error,
                          "its zip member '%.200s' is compressed or encrypted, which torch.save "
                          "does not do",
                          name);
    }
    const char *slash = strchr(name, '/');
    return (packed_size == member.size || fail_damaged(error)) &&
           skip_local_header(file, arena, &member, error) &&
           extents_add(extents, slash ? slash + 1 : name, member, error);
}

bool zip_directory_read(TensorFile file, Arena *arena, json_t *extents, Error *error) {
    Extent extent;
    Cursor directory;
    bool ok = find_directory(file, arena, &extent, error) &&
              load(file, extent, "", arena, &directory, error);
    while (ok && directory.left) {
        ok = add_member(file, &directory, arena, extents, error);
    }
    return ok;
}
