#include "store/hub_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/strings.h"

bool hub_cache_open(const char *root, const char *model, HubCache *cache, Error *error) {
    const char *name = path_name(model);
    int owner_length = name == model ? 0 : (int)(name - model - 1);
    Path folder;
    return path_format(&folder, error, "models--%.*s%s%s", owner_length, model,
                       owner_length ? "--" : "", name) &&
           path_format(&cache->folder, error, "%s/%s", root, folder.text) &&
           path_format(&cache->locks, error, "%s/.locks/%s", root, folder.text);
}

bool hub_cache_snapshot(const HubCache *cache, Path *path, Error *error) {
    return path_format(path, error, "%s/snapshots/%s", cache->folder.text, cache->commit.hex);
}

static bool create_parent(Path path, Error *error) {
    path.text[path_name(path.text) - path.text] = '\0';
    return folder_create(path.text, 0777, error);
}

static bool ref_path(const HubCache *cache, const char *revision, Path *path) {
    return path_format(path, &(Error){0}, "%s/refs/%s", cache->folder.text, revision);
}

/* A commit stands for itself, and has no ref. */
static bool resolve(const HubCache *cache, const char *revision, Commit *commit) {
    Path path;
    Bytes content = {0};
    if (!hub_is_hex(revision, COMMIT_DIGITS) && ref_path(cache, revision, &path) &&
        file_read(path.text, COMMIT_DIGITS + 2, &content, &(Error){0})) {
        bytes_truncate(&content, strcspn(bytes_text(&content), "\r\n"));
        revision = bytes_text(&content);
    }
    bool known = hub_is_hex(revision, COMMIT_DIGITS);
    if (known) {
        memcpy(commit->hex, revision, sizeof commit->hex);
    }
    bytes_free(&content);
    return known;
}

bool hub_cache_recall(HubCache *cache, const char *revision) {
    Path snapshot;
    return resolve(cache, revision, &cache->commit) &&
           hub_cache_snapshot(cache, &snapshot, &(Error){0}) && path_is_folder(snapshot.text);
}

/* The folder comes first: Python calls a cache corrupt in which a ref has no snapshot. */
void hub_cache_remember(const HubCache *cache, const char *revision) {
    Error ignored;
    Path path;
    Commit known = {0};
    resolve(cache, revision, &known);
    if (hub_cache_snapshot(cache, &path, &ignored) && folder_create(path.text, 0777, &ignored) &&
        !string_equal(known.hex, cache->commit.hex) && ref_path(cache, revision, &path) &&
        create_parent(path, &ignored)) {
        file_write(path.text, cache->commit.hex, COMMIT_DIGITS, &ignored);
    }
}

static bool absence_path(const HubCache *cache, const char *file, Path *path) {
    return path_format(path, &(Error){0}, "%s/.no_exist/%s/%s", cache->folder.text,
                       cache->commit.hex, file);
}

void hub_cache_mark_absent(const HubCache *cache, const char *file) {
    Error ignored;
    Path path;
    if (absence_path(cache, file, &path) && create_parent(path, &ignored)) {
        file_write(path.text, "", 0, &ignored);
    }
}

bool hub_cache_is_absent(const HubCache *cache, const char *file) {
    Path path;
    return absence_path(cache, file, &path) && path_is_file(path.text);
}

/* Returns the descriptor to close, or -1. As in Python, work goes ahead where locks fail. */
static int take_lock(const char *path, const char *file, Listener listener) {
    for (;;) {
        int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (lock < 0) {
            return -1;
        }
        if (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            event_note(listener, "Waiting for another process that is downloading %s", file);
            while (flock(lock, LOCK_EX) != 0 && errno == EINTR) {
            }
        }
        /* Some holders delete the file as they leave, and a lock on it then excludes nobody. */
        if (access(path, F_OK) == 0 || errno != ENOENT) {
            return lock;
        }
        close(lock);
    }
}

static bool link_blob(const char *blob, const char *file, const char *place, Error *error) {
    Path target;
    bool ok = path_format(&target, error, "../../blobs/%s", path_name(blob));
    for (const char *slash = strchr(file, '/'); slash; slash = strchr(slash + 1, '/')) {
        ok = ok && path_format(&target, error, "../%s", target.text);
    }
    if (!ok) {
        return false;
    }
    if (!path_is_file(place)) {
        unlink(place); /* a link whose blob was deleted */
    }
    if (symlink(target.text, place) == 0 || path_is_file(place)) {
        return true;
    }
    bool lacks_links = errno == EPERM || errno == ENOTSUP || errno == ENOSYS;
    return (lacks_links && rename(blob, place) == 0) ||
           FAIL_RUN(error, "%s: cannot create the link: %s", place, strerror(errno));
}

bool hub_cache_add(const HubCache *cache, const char *file, const char *etag, BlobWriter *write,
                   void *context, Listener listener, Error *error) {
    Path blob;
    Path place;
    Path lock_path;
    if (!path_format(&blob, error, "%s/blobs/%s", cache->folder.text, etag) ||
        !path_format(&lock_path, error, "%s/%s.lock", cache->locks.text, etag) ||
        !hub_cache_snapshot(cache, &place, error) ||
        !path_format(&place, error, "%s/%s", place.text, file)) {
        return false;
    }
    if (!create_parent(blob, error) || !create_parent(place, error)) {
        return FAIL_RUN(error, "%s; choose another cache with --cache_dir or HF_HUB_CACHE",
                        error->message);
    }
    int lock =
        create_parent(lock_path, &(Error){0}) ? take_lock(lock_path.text, file, listener) : -1;
    bool ok = path_is_file(place.text) ||
              (write(context, blob.text, error) && link_blob(blob.text, file, place.text, error));
    if (lock >= 0) {
        close(lock);
    }
    return ok;
}
