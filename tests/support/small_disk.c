/* For LD_PRELOAD: makes the folder $SMALL_DISK hold only $SMALL_DISK_BYTES, without the rights that
 * mounting a disk needs. Like a network drive, it tells of the lack of space when a file is synced.
 */
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Thread_local long long used;

static int add_file(const char *path, const struct stat *status, int kind) {
    (void)path;
    used += kind == FTW_F ? status->st_size : 0;
    return 0;
}

static int overflows(int descriptor) {
    const char *disk = getenv("SMALL_DISK");
    const char *size = getenv("SMALL_DISK_BYTES");
    char link[64];
    char path[PATH_MAX] = "";
    struct stat status;
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (!disk || !size || readlink(link, path, sizeof path - 1) < 0 ||
        strncmp(path, disk, strlen(disk)) != 0 || fstat(descriptor, &status) != 0 ||
        !S_ISREG(status.st_mode) || status.st_size == 0) {
        return 0;
    }
    do { /* a walk fails if another thread renames a folder meanwhile */
        used = 0;
    } while (ftw(disk, add_file, 8) != 0 && errno == ENOENT);
    return used > strtoll(size, NULL, 10);
}

int fsync(int descriptor) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    if (overflows(descriptor)) {
        errno = ENOSPC;
        return -1;
    }
    return (int)syscall(SYS_fsync, descriptor);
}
