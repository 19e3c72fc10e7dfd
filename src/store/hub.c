#include "store/hub.h"

#include <stdlib.h>

struct Repo {
    Path name;
};

Repo *repo_open(RepoRequest request, Error *error) {
    if (!path_is_folder(request.name)) {
        error_set(error, ERROR_INPUT, "%s: there is no such folder", request.name);
        return NULL;
    }
    Repo *repo = calloc(1, sizeof *repo);
    if (repo ? path_format(&repo->name, error, "%s", request.name) : FAIL_MEMORY(error)) {
        return repo;
    }
    repo_close(repo);
    return NULL;
}

void repo_close(Repo *repo) {
    free(repo);
}

const char *repo_name(const Repo *repo) {
    return repo->name.text;
}

const char *repo_folder(const Repo *repo) {
    return repo->name.text;
}

bool repo_fetch(Repo *repo, const char *file, Path *path, bool *found, Error *error) {
    if (!path_format(path, error, "%s/%s", repo_folder(repo), file)) {
        return false;
    }
    bool present = path_is_file(path->text);
    if (found) {
        *found = present;
    }
    return present || found || repo_fail_missing(repo, file, error);
}

bool repo_has(Repo *repo, const char *file, bool *found, Error *error) {
    Path path;
    return repo_fetch(repo, file, &path, found, error);
}

bool repo_fail_missing(const Repo *repo, const char *file, Error *error) {
    return FAIL_INPUT(error, "%s: the model has no %s", repo_name(repo), file);
}
