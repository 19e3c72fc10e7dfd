#include "store/folder_version.h"

#include <dirent.h>
#include <sys/stat.h>
#include <time.h>

#include "base/clock.h"

enum { COARSEST_TICK = 2 }; /* seconds, of FAT's times */

/* A drive that keeps only whole seconds may give a second write the time of the first. */
static bool may_change_unseen(const struct stat *file) {
    time_t age = time(NULL) - file->st_ctim.tv_sec;
    return file->st_ctim.tv_nsec == 0 && age >= -COARSEST_TICK && age <= COARSEST_TICK;
}

void folder_version_hash(const char *folder, Hash *hash) {
    DIR *entries = opendir(folder);
    bool is_certain = entries != NULL;
    for (const struct dirent *entry = NULL; entries && (entry = readdir(entries));) {
        struct stat file;
        if (fstatat(dirfd(entries), entry->d_name, &file, 0) == 0 && S_ISREG(file.st_mode)) {
            /* Copying can keep the time of modification, but not that of the last change. */
            const long long marks[] = {(long long)file.st_dev, (long long)file.st_ino,
                                       file.st_size,           file.st_mtim.tv_sec,
                                       file.st_mtim.tv_nsec,   file.st_ctim.tv_sec,
                                       file.st_ctim.tv_nsec};
            hash_add_text(hash, entry->d_name);
            hash_add(hash, marks, sizeof marks);
            is_certain = is_certain && !may_change_unseen(&file);
        }
    }
    if (entries) {
        closedir(entries);
    }
    if (!is_certain) {
        hash_add(hash, &(double){clock_seconds()}, sizeof(double));
    }
}
