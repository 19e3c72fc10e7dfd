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

static bool fail_for_head(const TaskKind *kind, const Family *family, const char *name,
                          Error *error) {
    const Family *fitting = family_with_head(kind->head);
    const TaskKind *only = task_only_for(family);
    Bytes advice = {0};
    if (fitting->form == FORM_ENCODER) {
        bytes_printf(&advice, "an encoder such as %s", fitting->example);
    } else {
        bytes_printf(&advice, "%s, such as %s", fitting->name, fitting->example);
    }
    if (only) {
        bytes_printf(&advice, "; %s is for %s", family->name, only->name);
    }
    error_set(error, ERROR_INPUT, "%s is a %s model, and %s needs %s", name, family->class_prefix,
              kind->name, bytes_text(&advice));
    bytes_free(&advice);
    return false;
}

static bool check_family(const TaskKind *kind, const Sources *sources, const Options *options,
                         Error *error) {
    const Family *family = sources->model->config.family;
    const char *name = options->config_name ? options->config_name : options->model_name_or_path;
    if (!family->heads[kind->head]) {
        return fail_for_head(kind, family, name, error);
    }
    return !options->fp16 || !family->overflows_in_fp16 ||
           FAIL_INPUT(
               error,
               "--fp16 cannot be used with %s, which overflows in fp16 until its loss is NaN; "
               "use --bf16, which has the range of f32",
               family->name);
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
