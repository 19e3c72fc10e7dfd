#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/strings.h"

bool path_format(Path *path, Error *error, const char *format, ...) {
    Path result;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    if (length < 0 || (size_t)length >= sizeof result.text) {
        return FAIL_INPUT(error, "the path that starts with '%.80s' is too long", result.text);
    }
    *path = result;
    return true;
}

bool path_is_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool folder_has_file(const char *folder, const char *name) {
    Path path;
    return path_format(&path, &(Error){0}, "%s/%s", folder, name) && path_is_file(path.text);
}

bool path_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool path_lacks_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? !S_ISREG(status.st_mode)
                                    : errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG;
}

bool path_is_same(const char *a, const char *b) {
    Path resolved[2];
    return a && b && string_equal(realpath(a, resolved[0].text), realpath(b, resolved[1].text));
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_user_cache(Path *path, Error *error) {
    const char *cache = string_from_environment("XDG_CACHE_HOME");
    const char *home = string_from_environment("HOME");
    if (!cache && !home) {
        return FAIL_RUN(error, "there is no cache folder; set HOME or XDG_CACHE_HOME");
    }
    return cache ? path_format(path, error, "%s", cache)
                 : path_format(path, error, "%s/.cache", home);
}

bool folder_create(const char *path, mode_t mode, Error *error) {
    Path prefix;
    if (!path_format(&prefix, error, "%s/", path)) {
        return false;
    }
    for (char *slash = strchr(prefix.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        int cause = mkdir(prefix.text, mode) == 0 ? 0 : errno;
        if (cause && !path_is_folder(prefix.text)) {
            return FAIL_RUN(error, "%s: cannot create the folder: %s", prefix.text,
                            strerror(cause));
        }
        *slash = '/';
    }
    return true;
}

bool folder_check_writable(const char *path, Error *error) {
    Path existing;
    if (!path_format(&existing, error, "%s%s", path[0] == '/' ? "/" : "./", path)) {
        return false;
    }
    char *slash = NULL;
    while (access(existing.text, F_OK) != 0 && (slash = strrchr(existing.text + 1, '/'))) {
        *slash = '\0';
    }
    if (!path_is_folder(existing.text)) {
        return FAIL_INPUT(error, "%s: cannot be a folder, because '%s' is a file", path,
                          path_name(existing.text));
    }
    if (access(existing.text, W_OK | X_OK) != 0) {
        return FAIL_INPUT(error, "%s: cannot write there: %s", path, strerror(errno));
    }
    return true;
}

static bool fail_read(const char *path, int cause, Error *error) {
    return FAIL_INPUT(error, "%s: cannot read the file: %s", path, strerror(cause));
}

bool file_read(const char *path, size_t limit, Bytes *content, Error *error) {
    FILE *stream = fopen(path, "rbe");
    if (!stream) {
        return fail_read(path, errno, error);
    }
    char chunk[65536];
    size_t total = 0;
    size_t size;
    while (total <= limit && (size = fread(chunk, 1, sizeof chunk, stream)) > 0) {
        bytes_append(content, chunk, size);
        total += size;
    }
    int cause = ferror(stream) ? errno : 0;
    fclose(stream);
    if (cause) {
        return fail_read(path, cause, error);
    }
    if (total > limit) {
        return FAIL_INPUT(error, "%s: the file is over the limit of %zu bytes", path, limit);
    }
    return !content->failed || FAIL_MEMORY(error);
}

bool file_map(const char *path, MappedFile *file, Error *error) {
    *file = (MappedFile){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return fail_read(path, errno, error);
    }
    struct stat status;
    int cause = fstat(descriptor, &status) == 0 ? 0 : errno;
    if (!cause && !S_ISREG(status.st_mode)) {
        cause = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
    }
    if (!cause && status.st_size > 0) {
        void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (data == MAP_FAILED) {
            cause = errno;
        } else {
            *file = (MappedFile){data, (size_t)status.st_size};
        }
    }
    close(descriptor);
    return !cause || fail_read(path, cause, error);
}

void file_unmap(MappedFile *file) {
    if (file->data) {
        munmap((void *)file->data, file->size);
    }
    *file = (MappedFile){0};
}

void file_remove(const char *path) {
    int descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    if (descriptor >= 0 && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_nlink == 1 && ftruncate(descriptor, 0) == 0) {
        fsync(descriptor);
    }
    if (descriptor >= 0) {
        close(descriptor);
    }
    unlink(path);
}

bool folder_sync(const char *path, Error *error) {
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int cause = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
    if (descriptor >= 0) {
        close(descriptor);
    }
    /* Not every file system can. */
    return !cause || cause == EINVAL || cause == ENOSYS || cause == ENOTSUP ||
           FAIL_RUN(error, "%s: cannot sync the folder: %s", path, strerror(cause));
}

static bool fail_write(const char *path, int cause, Error *error) {
    return FAIL_RUN(error, "%s: cannot write the file: %s", path, strerror(cause));
}

bool atomic_file_open(AtomicFile *file, const char *path, Error *error) {
    static atomic_uint serial;
    file->stream = NULL;
    if (!path_format(&file->destination, error, "%s", path) ||
        !path_format(&file->temporary, error, "%s.%ld-%u.tmp", path, (long)getpid(), serial++)) {
        return false;
    }
    file->stream = fopen(file->temporary.text, "wbe");
    return file->stream || fail_write(path, errno, error);
}

bool atomic_file_commit(AtomicFile *file, Error *error) {
    int cause = 0;
    if (fflush(file->stream) != 0 || ferror(file->stream) || fsync(fileno(file->stream)) != 0) {
        cause = errno ? errno : EIO;
    }
    if (fclose(file->stream) != 0 && !cause) {
        cause = errno;
    }
    file->stream = NULL;
    if (!cause && rename(file->temporary.text, file->destination.text) != 0) {
        cause = errno;
    }
    if (cause) {
        file_remove(file->temporary.text);
        return fail_write(file->destination.text, cause, error);
    }
    return true;
}

void atomic_file_discard(AtomicFile *file) {
    if (file->stream) {
        fclose(file->stream);
        file->stream = NULL;
        file_remove(file->temporary.text);
    }
}

bool path_is_temporary_of(const char *name, const char *destination) {
    if (!string_starts_with(name, destination) || name[strlen(destination)] != '.') {
        return false;
    }
    const char *mark = name + strlen(destination) + 1;
    size_t size = strspn(mark, "0123456789-");
    return memchr(mark, '-', size) && string_equal(mark + size, ".tmp");
}

bool atomic_file_open_in(AtomicFile *file, const char *folder, const char *name, Error *error) {
    Path path;
    return path_format(&path, error, "%s/%s", folder, name) &&
           atomic_file_open(file, path.text, error);
}

bool atomic_file_finish(AtomicFile *file, bool ok, Error *error) {
    if (!ok) {
        atomic_file_discard(file);
    }
    return ok && atomic_file_commit(file, error);
}

bool file_write(const char *path, const void *data, size_t size, Error *error) {
    AtomicFile file;
    if (!atomic_file_open(&file, path, error)) {
        return false;
    }
    if (size) {
        fwrite(data, 1, size, file.stream);
    }
    return atomic_file_commit(&file, error);
}
