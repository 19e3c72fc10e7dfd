#include "device/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/strings.h"

static const char SUFFIX[] = ".program";
static const off_t SIZE_LIMIT = (off_t)4 << 30;

/* A line with the format's version and the SHA-256 of what follows it. */
typedef struct {
    char text[96];
} Header;

static bool make_header(const void *data, size_t size, Header *header, Error *error) {
    Hash hash = hash_start(HASH_SHA256);
    hash_add(&hash, data, size);
    Digest digest = {0};
    bool ok = hash_finish(&hash, &digest, error);
    snprintf(header->text, sizeof header->text, "packtrain program 1 %s\n", digest.hex);
    return ok;
}

static _Thread_local const char *chosen_root;

void cache_choose_root(const char *root) {
    chosen_root = root;
}

static bool locate_folder(const char *root, Path *folder, Error *error) {
    return (root || path_user_cache(folder, error)) &&
           path_format(folder, error, "%s/packtrain/programs", root ? root : folder->text);
}

static bool check_private(const char *folder, Error *error) {
    struct stat status;
    if (stat(folder, &status) != 0 || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH))) {
        return FAIL_RUN(error, "%s: others can write to this folder; run chmod 700 on it", folder);
    }
    return true;
}

static bool open_under(const char *root, const Digest *key, CacheEntry *entry) {
    Error ignored;
    Path path;
    if (!locate_folder(root, &path, &ignored) || !check_private(path.text, &ignored) ||
        !path_format(&path, &ignored, "%s/%s%s", path.text, key->hex, SUFFIX) ||
        !file_map(path.text, &entry->file, &ignored)) {
        return false;
    }
    const char *end = entry->file.data ? memchr(entry->file.data, '\n', entry->file.size) : NULL;
    if (end) {
        size_t header_size = (size_t)(end + 1 - entry->file.data);
        entry->data = end + 1;
        entry->size = entry->file.size - header_size;
        Header header;
        if (make_header(entry->data, entry->size, &header, &ignored) &&
            strlen(header.text) == header_size &&
            memcmp(header.text, entry->file.data, header_size) == 0) {
            utimensat(AT_FDCWD, path.text, NULL, 0); /* marks it as used */
            return true;
        }
    }
    cache_close(entry);
    return false;
}

bool cache_open(const Digest *key, CacheEntry *entry) {
    if (chosen_root && open_under(chosen_root, key, entry)) {
        return true;
    }
    bool found = open_under(NULL, key, entry);
    if (found && chosen_root) {
        Error ignored; /* another machine would only compile it again */
        (void)cache_store(key, entry->data, entry->size, &ignored);
    }
    return found;
}

void cache_close(CacheEntry *entry) {
    file_unmap(&entry->file);
}

/* Returns whether the cache was too large and lost an entry. */
static bool evict_oldest(DIR *folder) {
    char oldest[NAME_MAX + 1] = "";
    time_t oldest_time = 0;
    off_t total = 0;
    rewinddir(folder);
    for (const struct dirent *file = readdir(folder); file; file = readdir(folder)) {
        struct stat status;
        if (string_ends_with(file->d_name, SUFFIX) &&
            fstatat(dirfd(folder), file->d_name, &status, 0) == 0) {
            total += status.st_size;
            if (!oldest[0] || status.st_mtime < oldest_time) {
                snprintf(oldest, sizeof oldest, "%s", file->d_name);
                oldest_time = status.st_mtime;
            }
        }
    }
    return total > SIZE_LIMIT && unlinkat(dirfd(folder), oldest, 0) == 0;
}

static void trim(const char *path) {
    DIR *folder = opendir(path);
    if (folder) {
        while (evict_oldest(folder)) {
        }
        closedir(folder);
    }
}

bool cache_store(const Digest *key, const void *data, size_t size, Error *error) {
    Path folder;
    Path path;
    Header header;
    AtomicFile file;
    if (!locate_folder(chosen_root, &folder, error) || !folder_create(folder.text, 0700, error) ||
        !check_private(folder.text, error) ||
        !path_format(&path, error, "%s/%s%s", folder.text, key->hex, SUFFIX) ||
        !make_header(data, size, &header, error) || !atomic_file_open(&file, path.text, error)) {
        return false;
    }
    fputs(header.text, file.stream);
    fwrite(data, 1, size, file.stream);
    bool ok = atomic_file_commit(&file, error);
    trim(folder.text);
    return ok;
}
