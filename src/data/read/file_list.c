#include "data/read/file_list.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/plain_locale.h"

static bool add_file(Bytes *paths, const char *path, Error *error) {
    if (access(path, F_OK) != 0) {
        return FAIL_INPUT(error, "%s: cannot read the file: %s", path, strerror(errno));
    }
    if (path_is_folder(path)) {
        return FAIL_INPUT(error,
                          "%s: cannot read the file: %s; name its files, as with a pattern that "
                          "ends in /*.txt",
                          path, strerror(EISDIR));
    }
    char *copy = strdup(path);
    if (copy) {
        BYTES_PUSH(paths, char *, copy);
    }
    if (!copy || paths->failed) {
        free(copy);
        return FAIL_MEMORY(error);
    }
    return true;
}

static bool add_matches(Bytes *paths, const char *pattern, Error *error) {
    glob_t found = {0};
    size_t size_before = paths->size;
    locale_t before = plain_locale_use(); /* so that the matches are sorted by their bytes */
    bool ok = glob(pattern, 0, NULL, &found) != GLOB_NOSPACE || FAIL_MEMORY(error);
    uselocale(before);
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        ok = path_is_folder(found.gl_pathv[i]) || add_file(paths, found.gl_pathv[i], error);
    }
    globfree(&found);
    return ok && (paths->size > size_before ||
                  FAIL_INPUT(error, "%s: no file has this name or matches it", pattern));
}

static bool add_name(Bytes *paths, const char *name, Error *error) {
    bool is_pattern = strpbrk(name, "*?[") && access(name, F_OK) != 0;
    return is_pattern ? add_matches(paths, name, error) : add_file(paths, name, error);
}

static bool add_line(Bytes *paths, const char *line, Error *error) {
    if (!strchr(line, ',') || access(line, F_OK) == 0) {
        return add_name(paths, line, error);
    }
    for (const char *rest = line; *rest; rest += strspn(rest, ", ")) {
        Path name;
        size_t size = strcspn(rest, ",");
        if (!path_format(&name, error, "%.*s", (int)(size < PATH_MAX ? size : PATH_MAX), rest) ||
            (size && !add_name(paths, name.text, error))) {
            error_prefix(error, "'%.300s' is neither a file nor a list of files: ", line);
            return false;
        }
        rest += size;
    }
    return true;
}

bool file_list_expand(const char *files, FileList *list, Error *error) {
    Bytes paths = {0};
    char *copy = strdup(files);
    bool ok = copy || FAIL_MEMORY(error);
    for (char *rest = copy; ok && rest;) {
        const char *line = strsep(&rest, "\n");
        ok = !*line || add_line(&paths, line, error);
    }
    free(copy);
    *list = (FileList){BYTES_COUNT(&paths, char *), BYTES_ITEMS(&paths, char *)};
    ok = ok && (list->count || FAIL_INPUT(error, "'%s' names no data file", files));
    if (!ok) {
        file_list_free(list);
    }
    return ok;
}

void file_list_free(FileList *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->paths[i]);
    }
    free(list->paths);
    *list = (FileList){0};
}
