/* A model's files, from a local folder or from the Hugging Face hub through the cache that
 * Python's huggingface_hub also uses. */
#ifndef PACKTRAIN_STORE_HUB_H
#define PACKTRAIN_STORE_HUB_H

#include "base/error.h"
#include "base/event.h"
#include "base/files.h"

typedef struct Repo Repo;

/* All but the name may be NULL. Strings are copied. */
typedef struct {
    const char *name; /* a folder, or a hub name */
    const char *revision;
    const char *cache_dir; /* replaces the hub cache folder */
    const char *token;     /* replaces HF_TOKEN */
    Listener listener;
} RepoRequest;

/* A hub name is pinned here to one commit, which all its files then come from. */
Repo *repo_open(RepoRequest request, Error *error);
void repo_close(Repo *repo);

/* The name as the user gave it. */
const char *repo_name(const Repo *repo);

/* The folder in which fetched files lie under their own names. */
const char *repo_folder(const Repo *repo);

/* Makes `file` present in repo_folder and gives its path. A file that the model does not have is
 * no error: `found` is then false. With `found` NULL it is one. So is a link that leads outside. */
bool repo_fetch(Repo *repo, const char *file, Path *path, bool *found, Error *error);

/* Whether the model has `file`, without downloading it. */
bool repo_has(Repo *repo, const char *file, bool *found, Error *error);

/* Yields false, with the error for a needed `file` that was not found. */
bool repo_fail_missing(const Repo *repo, const char *file, Error *error);

#endif
