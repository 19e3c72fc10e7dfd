#include "store/hub.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "store/hub_client.h"
#include "store/links.h"

/* Asking for any one file tells which commit a revision means. */
#define PROBE_FILE "config.json"

typedef enum { SOURCE_FOLDER, SOURCE_HUB, SOURCE_CACHE } Source;

struct Repo {
    Path name;
    Path folder;
    Source source;
    HubSettings settings;
    HubCache cache;
    HubClient client;
    Error why_not_hub; /* for SOURCE_CACHE */
};

static bool fail_not_a_folder(const char *name, Error *error) {
    if (!name[0]) {
        return FAIL_INPUT(error, "the model's name is empty; give a folder or a hub name");
    }
    if (path_is_file(name)) {
        return FAIL_INPUT(error, "%s: this is a file; give the folder that holds the model", name);
    }
    return FAIL_INPUT(error,
                      "%s: there is no such folder, and a hub name has the form 'model' or "
                      "'owner/model'; check the spelling",
                      name);
}

static bool pin_on_hub(Repo *repo, const char *revision, bool is_cached, Error *error) {
    if (repo->settings.offline_by) {
        return FAIL_INPUT(error, "%s forbids downloads; unset it", repo->settings.offline_by);
    }
    repo->client.http = http_open(error);
    HubClient client = repo->client;
    client.is_impatient = is_cached;
    HubFile probe;
    if (!client.http || !hub_client_look_up(&client, revision, PROBE_FILE, &probe, error)) {
        return false;
    }
    if (!probe.commit.hex[0]) {
        return FAIL_INPUT(error,
                          "there is no such folder, and the hub has no such model with a "
                          "%s at revision '%s'; check the spelling",
                          PROBE_FILE, revision);
    }
    repo->cache.commit = probe.commit;
    hub_cache_remember(&repo->cache, revision);
    return true;
}

/* "out/checkpoint-50" has the form of a hub name, but not the meaning if "out" is a folder. */
static bool starts_in_a_folder(Path name) {
    name.text[strcspn(name.text, "/")] = '\0';
    return path_is_folder(name.text);
}

static bool fail_unavailable(const Repo *repo, const char *revision, Error *error) {
    const char *name = repo->name.text;
    const Error *cause = &repo->why_not_hub;
    if (repo->settings.offline_by) {
        return FAIL_INPUT(error,
                          "%s: there is no such folder, revision '%s' of such a model is not in "
                          "the cache %s, and %s",
                          name, revision, repo->settings.cache.text, cause->message);
    }
    if (cause->kind == ERROR_INPUT) {
        return FAIL_INPUT(error, "%s: %s", name, cause->message);
    }
    if (starts_in_a_folder(repo->name)) {
        return FAIL_INPUT(error,
                          "%s: there is no such folder; check the spelling (the hub could "
                          "not be asked for such a model: %s)",
                          name, cause->message);
    }
    if (http_is_rate_limited(repo->client.http)) {
        return FAIL_RUN(error, "%s: %s", name, cause->message);
    }
    return FAIL_RUN(error,
                    "%s: there is no such folder or cached model, and %s; check the network, "
                    "proxy settings and HF_ENDPOINT, or give a folder",
                    name, cause->message);
}

static bool open_by_name(Repo *repo, RepoRequest request, Error *error) {
    const char *name = repo->name.text;
    const char *revision = request.revision && *request.revision ? request.revision : "main";
    if (!hub_is_model_name(name) || path_is_file(name)) {
        return fail_not_a_folder(name, error);
    }
    if (!hub_is_inner_path(revision)) {
        return FAIL_INPUT(error, "'%s' cannot be a revision; give a branch, a tag or a commit",
                          revision);
    }
    if (!hub_settings_read(request.cache_dir, request.token, &repo->settings, error) ||
        !hub_cache_open(repo->settings.cache.text, name, &repo->cache, error)) {
        return false;
    }
    repo->client =
        (HubClient){.settings = &repo->settings, .model = name, .listener = request.listener};
    bool is_cached = hub_cache_recall(&repo->cache, revision);
    repo->source =
        pin_on_hub(repo, revision, is_cached, &repo->why_not_hub) ? SOURCE_HUB : SOURCE_CACHE;
    if (repo->source == SOURCE_CACHE && !is_cached) {
        return fail_unavailable(repo, revision, error);
    }
    if (repo->source == SOURCE_CACHE && !repo->settings.offline_by) {
        event_warning(request.listener, "Using the cached copy of %s, because %s", name,
                      repo->why_not_hub.message);
    }
    return hub_cache_snapshot(&repo->cache, &repo->folder, error);
}

Repo *repo_open(RepoRequest request, Error *error) {
    Repo *repo = calloc(1, sizeof *repo);
    if (!(repo || FAIL_MEMORY(error)) || !path_format(&repo->name, error, "%s", request.name)) {
        free(repo);
        return NULL;
    }
    repo->folder = repo->name;
    if (!path_is_folder(request.name) && !open_by_name(repo, request, error)) {
        repo_close(repo);
        return NULL;
    }
    return repo;
}

void repo_close(Repo *repo) {
    if (repo) {
        http_close(repo->client.http);
        free(repo);
    }
}

const char *repo_name(const Repo *repo) {
    return repo->name.text;
}

const char *repo_folder(const Repo *repo) {
    return repo->folder.text;
}

static bool fail_fetch(const Repo *repo, const char *file, Error *error) {
    error_prefix(error, "%s: cannot fetch %s: ", repo_name(repo), file);
    return false;
}

/* Gives the file's place. `remote` exists when the file is not there yet but on the hub. */
static bool locate(Repo *repo, const char *file, Path *path, HubFile *remote, Error *error) {
    *remote = (HubFile){0};
    if (!hub_is_inner_path(file)) {
        return FAIL_INPUT(error, "%s: '%s' is not inside the model's folder", repo_name(repo),
                          file);
    }
    if (!path_format(path, error, "%s/%s", repo_folder(repo), file)) {
        return false;
    }
    if (repo->source != SOURCE_HUB || path_is_file(path->text) ||
        hub_cache_is_absent(&repo->cache, file)) {
        return true;
    }
    const char *commit = repo->cache.commit.hex;
    if (!hub_client_look_up(&repo->client, commit, file, remote, error)) {
        return fail_fetch(repo, file, error);
    }
    /* A mirror's bare 404 may only mean that it keeps no copy, which must not be recorded. */
    if (!remote->exists && string_equal(remote->commit.hex, commit)) {
        hub_cache_mark_absent(&repo->cache, file);
    }
    return true;
}

typedef struct {
    const HubClient *client;
    const HubFile *file;
} Wanted;

static bool write_blob(void *context, const char *path, Error *error) {
    const Wanted *wanted = context;
    return hub_client_download(wanted->client, wanted->file, path, error);
}

/* A clone made without Git LFS has a few lines of text in place of each large file. */
static bool check_not_a_pointer(const char *path, Error *error) {
    Bytes content = {0};
    bool is_pointer = file_read(path, 1024, &content, &(Error){0}) &&
                      string_starts_with(bytes_text(&content), "version https://git-lfs");
    bytes_free(&content);
    return !is_pointer ||
           FAIL_INPUT(error,
                      "%s: this is a Git LFS pointer, not the file itself; run 'git lfs pull' in "
                      "its folder",
                      path);
}

static bool is_unknown(const Repo *repo, const char *file) {
    return repo->source == SOURCE_CACHE && !hub_cache_is_absent(&repo->cache, file);
}

bool repo_fetch(Repo *repo, const char *file, Path *path, bool *found, Error *error) {
    HubFile remote;
    if (!locate(repo, file, path, &remote, error)) {
        return false;
    }
    if (remote.exists &&
        !hub_cache_add(&repo->cache, file, remote.etag, write_blob,
                       &(Wanted){&repo->client, &remote}, repo->client.listener, error)) {
        return fail_fetch(repo, file, error);
    }
    bool present = path_is_file(path->text);
    if (found) {
        *found = present;
    }
    if (present) {
        return links_stay_inside(repo_folder(repo), path->text, error) &&
               check_not_a_pointer(path->text, error);
    }
    if (found && is_unknown(repo, file)) {
        event_note(repo->client.listener, "Assuming that %s has no %s, as none is cached",
                   repo_name(repo), file);
    }
    return found || repo_fail_missing(repo, file, error);
}

bool repo_has(Repo *repo, const char *file, bool *found, Error *error) {
    Path path;
    HubFile remote;
    bool ok = locate(repo, file, &path, &remote, error);
    *found = ok && (remote.exists || path_is_file(path.text));
    return ok;
}

bool repo_fail_missing(const Repo *repo, const char *file, Error *error) {
    if (is_unknown(repo, file)) {
        error_set(error, repo->why_not_hub.kind, "%s: %s is not in the cache, and %s",
                  repo_name(repo), file, repo->why_not_hub.message);
        return false;
    }
    return FAIL_INPUT(error, "%s: the model has no %s", repo_name(repo), file);
}
