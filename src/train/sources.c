#include "train/sources.h"

#include <strings.h>

static Repo *open_repo(const char *name, const Options *options, Listener listener, Error *error) {
    /* In Python, True stands for the stored token. */
    const char *token =
        options->token && strcasecmp(options->token, "true") != 0 ? options->token : NULL;
    return repo_open(
        (RepoRequest){name, options->model_revision, options->cache_dir, token, listener}, error);
}

bool sources_open_model(Sources *sources, const Options *options, Listener listener, Error *error) {
    if (!options->model_name_or_path) {
        return FAIL_INPUT(error, "--model_name_or_path is needed: a folder, or a hub name such as "
                                 "distilbert-base-uncased");
    }
    sources->repo = open_repo(options->model_name_or_path, options, listener, error);
    Repo *repo = sources->repo && options->config_name
                     ? open_repo(options->config_name, options, listener, error)
                     : sources->repo;
    sources->model = repo ? model_open(repo, error) : NULL;
    if (repo && repo != sources->repo) {
        repo_close(repo);
    }
    return sources->model != NULL;
}

static bool open_tokenizer(Sources *sources, const TaskSetup *setup, Error *error) {
    const char *name = setup->options->tokenizer_name;
    Repo *repo = name ? open_repo(name, setup->options, setup->listener, error) : sources->repo;
    bool ok = repo != NULL;
    for (const char *const *file = TOKENIZER_FILES; ok && *file; file++) {
        Path path;
        bool found = false;
        ok = repo_fetch(repo, *file, &path, &found, error);
    }
    sources->tokenizer = ok ? tokenizer_load(repo_folder(repo), error) : NULL;
    if (repo && repo != sources->repo) {
        repo_close(repo);
    }
    return sources->tokenizer != NULL;
}

static bool limit_length(TaskSetup *setup, Error *error) {
    int64_t positions = setup->model->config.positions;
    int64_t asked = setup->options->max_seq_length;
    int64_t limit = asked > 0 ? asked : tokenizer_max_length(setup->tokenizer);
    if (asked > positions) {
        event_warning(setup->listener,
                      "--max_seq_length %lld is more than the model has positions; using %lld",
                      (long long)asked, (long long)positions);
    }
    setup->max_length = (size_t)(limit > 0 && limit < positions ? limit : positions);
    TokenFrame frame = tokenizer_frame(setup->tokenizer);
    if (setup->max_length <= frame.before_count + frame.after_count) {
        return FAIL_INPUT(
            error,
            "a length of %zu leaves no room beside the special tokens; raise --max_seq_length",
            setup->max_length);
    }
    return true;
}

bool sources_open(Sources *sources, TaskSetup *setup, Error *error) {
    if (!sources_open_model(sources, setup->options, setup->listener, error) ||
        !open_tokenizer(sources, setup, error)) {
        return false;
    }
    setup->model = sources->model;
    setup->tokenizer = sources->tokenizer;
    return limit_length(setup, error);
}

void sources_close(Sources *sources) {
    if (sources->tokenizer) {
        tokenizer_free(sources->tokenizer);
    }
    model_close(sources->model);
    if (sources->repo) {
        repo_close(sources->repo);
    }
    *sources = (Sources){0};
}
