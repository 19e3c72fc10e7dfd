#include "run/open_model.h"

#include <strings.h>

#include "store/weights.h"
#include "task/length.h"

static Repo *open_repo(const char *name, const Options *options, Listener listener, Error *error) {
    /* In Python, True stands for the stored token. */
    const char *token =
        options->token && strcasecmp(options->token, "true") != 0 ? options->token : NULL;
    return repo_open(
        (RepoRequest){name, options->model_revision, options->cache_dir, token, listener}, error);
}

bool sources_open_model(Sources *sources, const Options *options, Listener listener, Error *error) {
    if (!options->model_name_or_path && options->config_name && !options->tokenizer_name) {
        return FAIL_INPUT(error, "--config_name needs --tokenizer_name to train from scratch, or "
                                 "--model_name_or_path to start from its weights");
    }
    if (!options->model_name_or_path && !options->config_name) {
        return FAIL_INPUT(error, "--model_name_or_path is needed: a folder, or a hub name such as "
                                 "distilbert-base-uncased");
    }
    if (options->model_name_or_path) {
        sources->repo = open_repo(options->model_name_or_path, options, listener, error);
        if (!sources->repo || !weights_refuse_adapter(sources->repo, error)) {
            return false;
        }
    }
    Repo *repo = options->config_name ? open_repo(options->config_name, options, listener, error)
                                      : sources->repo;
    sources->model = repo ? model_open(repo, error) : NULL;
    if (repo && repo != sources->repo) {
        repo_close(repo);
    }
    return sources->model != NULL;
}

static bool fetch_if_there(void *repo, const char *file, Error *error) {
    Path path;
    bool found = false;
    return repo_fetch(repo, file, &path, &found, error);
}

static bool open_tokenizer(Sources *sources, const TaskSetup *setup, Error *error) {
    const char *name = setup->options->tokenizer_name;
    Repo *repo = name ? open_repo(name, setup->options, setup->listener, error) : sources->repo;
    bool ok = repo && tokenizer_fetch(repo_folder(repo), fetch_if_there, repo, error);
    ok = ok && path_format(&sources->tokenizer_folder, error, "%s", repo_folder(repo));
    sources->tokenizer = ok ? tokenizer_load(repo_folder(repo), error) : NULL;
    if (repo && repo != sources->repo) {
        repo_close(repo);
    }
    return sources->tokenizer != NULL;
}

static bool check_family(const TaskKind *kind, const Sources *sources, const Options *options,
                         Error *error) {
    const Family *family = sources->model->config.family;
    const char *name = options->config_name ? options->config_name : options->model_name_or_path;
    if (family->has_decoder == kind->head->needs_decoder) {
        return true;
    }
    return FAIL_INPUT(error, "%s is a %s model, and %s needs %s", name, family->class_prefix,
                      kind->name,
                      family->has_decoder ? "an encoder such as bert-base-cased; T5 is for seq2seq"
                                          : "T5, such as google-t5/t5-small");
}

static bool start_from_scratch(Sources *sources, const TaskSetup *setup, Error *error) {
    if (open_tokenizer(sources, setup, error)) {
        sources->model = model_from_scratch(
            setup->options->model_type, setup->options->config_overrides,
            tokenizer_size(sources->tokenizer), tokenizer_pad_id(sources->tokenizer), error);
    }
    return sources->model != NULL;
}

bool sources_open(Sources *sources, const TaskKind *kind, TaskSetup *setup, Error *error) {
    const Options *options = setup->options;
    bool ok = options->model_type ? start_from_scratch(sources, setup, error)
                                  : sources_open_model(sources, options, setup->listener, error) &&
                                        check_family(kind, sources, options, error) &&
                                        open_tokenizer(sources, setup, error);
    if (!ok) {
        return false;
    }
    setup->model = sources->model;
    setup->repo = sources->repo;
    setup->tokenizer = sources->tokenizer;
    return length_choose(kind, setup, error);
}

void sources_close(Sources *sources) {
    tokenizer_free(sources->tokenizer);
    model_close(sources->model);
    repo_close(sources->repo);
    *sources = (Sources){0};
}
