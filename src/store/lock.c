#include "store/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/strings.h"

static const char NAME[] = ".packtrain.lock";

static void read_owner(const char *path, Bytes *owner) {
    Error ignored;
    if (!path_is_file(path) || !file_read(path, sizeof((Lock){0}).owner, owner, &ignored)) {
        bytes_truncate(owner, 0);
    }
}

void lock_read_owner(const char *folder, Bytes *owner) {
    Error ignored;
    Path path;
    if (path_format(&path, &ignored, "%s/%s", folder, NAME)) {
        read_owner(path.text, owner);
    }
}

static bool fail_taken(const Lock *lock, const char *state, Error *error) {
    Bytes owner = {0};
    read_owner(lock->path.text, &owner);
    const char *text = bytes_text(&owner);
    error_set(error, ERROR_RUN,
              "%.*s %s by another run (%.*s); stop it, or choose another --output_dir",
              (int)(strlen(lock->path.text) - sizeof NAME), lock->path.text, state,
              (int)strcspn(text, ",\n"), text);
    bytes_free(&owner);
    return false;
}

/* The last holder removes the file, maybe between our opening and locking it. */
static bool is_still_there(const Lock *lock) {
    struct stat opened;
    struct stat named;
    return fstat(lock->descriptor, &opened) == 0 && stat(lock->path.text, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

static bool acquire(Lock *lock, Error *error) {
    enum { TRIES = 3 }; /* a file system without lasting inode numbers never says yes */
    for (int tries = 1;; tries++) {
        lock->descriptor = open(lock->path.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (lock->descriptor < 0) {
            return FAIL_RUN(error, "%s: cannot write the file: %s", lock->path.text,
                            strerror(errno));
        }
        bool is_busy = flock(lock->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        if (!is_busy && (is_still_there(lock) || tries == TRIES)) {
            return true;
        }
        close(lock->descriptor);
        if (is_busy) {
            return fail_taken(lock, "is being used", error);
        }
    }
}

bool lock_take(Lock *lock, const char *folder, Error *error) {
    *lock = (Lock){.made_folder = !path_is_folder(folder)};
    if (!path_format(&lock->path, error, "%s/%s", folder, NAME) ||
        !folder_create(folder, 0777, error) || !acquire(lock, error)) {
        return false;
    }
    lock->is_held = true;
    char host[65] = "";
    gethostname(host, sizeof host - 1);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t size =
        (size_t)snprintf(lock->owner, sizeof lock->owner, "process %ld on %s, since %lld.%09ld\n",
                         (long)getpid(), host, (long long)now.tv_sec, now.tv_nsec);
    if (ftruncate(lock->descriptor, 0) != 0 ||
        pwrite(lock->descriptor, lock->owner, size, 0) != (ssize_t)size) {
        lock->owner[0] = '\0'; /* a full disk; the lock itself holds */
    }
    fsync(lock->descriptor);
    return true;
}

bool lock_check(const Lock *lock, Error *error) {
    Bytes owner = {0};
    read_owner(lock->path.text, &owner);
    bool is_own =
        owner.size == 0 || !lock->owner[0] || string_equal(bytes_text(&owner), lock->owner);
    bytes_free(&owner);
    return is_own || fail_taken(lock, "has been taken over", error);
}

void lock_release(Lock *lock) {
    if (!lock->is_held) {
        return;
    }
    Error ignored;
    if (lock_check(lock, &ignored)) {
        unlink(lock->path.text);
    }
    close(lock->descriptor);
    if (lock->made_folder) {
        lock->path.text[strlen(lock->path.text) - sizeof NAME] = '\0';
        rmdir(lock->path.text);
    }
    lock->is_held = false;
}
