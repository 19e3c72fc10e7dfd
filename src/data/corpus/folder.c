#include "data/corpus/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/strings.h"

#define ENTRY_SUFFIX ".tokens"
#define DRAFT_PREFIX "packtrain-draft-"

enum { MINUTE = 60, DAY = 24 * 60 * MINUTE, KEPT_SECONDS = 30 * DAY };
static const uint64_t KEPT_BYTES = UINT64_C(16) << 30;

bool corpus_folder_find(const char *cache_dir, Path *folder, Error *error) {
    return (cache_dir || path_user_cache(folder, error)) &&
           path_format(folder, error, "%s/packtrain/tokens", cache_dir ? cache_dir : folder->text);
}

bool corpus_folder_entry(const Path *folder, const Digest *key, Path *entry, Error *error) {
    return path_format(entry, error, "%s/%s" ENTRY_SUFFIX, folder->text, key->hex);
}

typedef struct {
    char name[CORPUS_KEY_DIGITS + sizeof ENTRY_SUFFIX];
    time_t idle_seconds;
    uint64_t bytes;
} Entry;

static bool is_entry(const char *name) {
    return strspn(name, "0123456789abcdef") == CORPUS_KEY_DIGITS &&
           string_equal(name + CORPUS_KEY_DIGITS, ENTRY_SUFFIX);
}

static int compare_idleness(const void *a, const void *b) {
    time_t left = ((const Entry *)a)->idle_seconds;
    time_t right = ((const Entry *)b)->idle_seconds;
    return (left > right) - (left < right);
}

/* What the last day used stays whatever its size, or a run's splits would evict one another. */
static void evict(int folder, Entry *entries, size_t count) {
    if (count) {
        qsort(entries, count, sizeof *entries, compare_idleness);
    }
    uint64_t kept = 0;
    for (const Entry *entry = entries; count--; entry++) {
        bool fits = kept + entry->bytes <= KEPT_BYTES;
        if (entry->idle_seconds > (fits ? KEPT_SECONDS : DAY)) {
            unlinkat(folder, entry->name, 0);
        } else {
            kept += entry->bytes;
        }
    }
}

static void remove_if_unlocked(int folder, const char *name) {
    int descriptor = openat(folder, name, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor >= 0) {
        if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
            unlinkat(folder, name, 0);
        }
        close(descriptor);
    }
}

void corpus_folder_sweep(const Path *folder) {
    DIR *listing = opendir(folder->text);
    if (!listing) {
        return;
    }
    int descriptor = dirfd(listing);
    Bytes entries = {0};
    for (const struct dirent *item; (item = readdir(listing));) {
        struct stat status;
        if (fstatat(descriptor, item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode)) {
            continue;
        }
        Entry entry = {.idle_seconds = time(NULL) - status.st_mtime,
                       .bytes = (uint64_t)status.st_size};
        /* A draft is empty in the moment between its creation and its lock. */
        bool is_new = entry.bytes == 0 && entry.idle_seconds < MINUTE;
        if (string_starts_with(item->d_name, DRAFT_PREFIX) && !is_new) {
            remove_if_unlocked(descriptor, item->d_name);
        } else if (is_entry(item->d_name)) {
            memcpy(entry.name, item->d_name, sizeof entry.name);
            bytes_append(&entries, &entry, sizeof entry);
        }
    }
    evict(descriptor, BYTES_ITEMS(&entries, Entry), BYTES_COUNT(&entries, Entry));
    bytes_free(&entries);
    closedir(listing);
}

static void remove_name(Draft *draft) {
    if (*draft->path.text) {
        unlink(draft->path.text);
        *draft->path.text = '\0';
    }
}

bool draft_open(Draft *draft, const Path *folder, bool keeps_name, Error *error) {
    *draft = (Draft){0};
    Path path;
    if (!folder_create(folder->text, 0777, error) ||
        !path_format(&path, error, "%s/" DRAFT_PREFIX "XXXXXX", folder->text)) {
        return false;
    }
    int descriptor = mkostemp(path.text, O_CLOEXEC);
    if (descriptor < 0) {
        return FAIL_RUN(error, "%s: cannot write there: %s", folder->text, strerror(errno));
    }
    /* Where locks do not work, they fail for the sweep too, which then leaves the draft alone. */
    flock(descriptor, LOCK_EX);
    *draft = (Draft){fdopen(descriptor, "w+b"), path};
    if (!draft->stream) {
        close(descriptor);
    }
    if (!draft->stream || !keeps_name) {
        remove_name(draft);
    }
    return draft->stream || FAIL_MEMORY(error);
}

/* There is no sync: the checksum finds what a power cut tears, and the entry is then rebuilt. */
bool draft_publish(Draft *draft, const Path *entry, Error *error) {
    if (rename(draft->path.text, entry->text) != 0) {
        return FAIL_RUN(error, "%s: cannot write the file: %s", entry->text, strerror(errno));
    }
    *draft->path.text = '\0';
    return true;
}

void draft_close(Draft *draft) {
    remove_name(draft);
    if (draft->stream) {
        fclose(draft->stream);
        draft->stream = NULL;
    }
}
