#include "run/open_model.h"

#include <strings.h>

#include "base/strings.h"
#include "model/lora.h"
#include "run/model_list.h"
#include "run/open_adapter.h"
#include "search/generation_config.h"

static RepoRequest request_for(const char *name, const Options *options, Listener listener) {
    /* In Python, True stands for the stored token. */
    const char *token =
        options->token && strcasecmp(options->token, "true") != 0 ? options->token : NULL;
    return (RepoRequest){name, options->model_revision, options->cache_dir, token, listener};
}

static Repo *open_repo(const char *name, const Options *options, Listener listener, Error *error) {
    return repo_open(request_for(name, options, listener), error);
}

Repo *model_files_named(const ModelFiles *files) {
    return files->adapter ? files->adapter : files->repo;
}

/* The adapter's repo if it has this file, or else that of the weights. NULL after an error. */
static Repo *repo_with(const ModelFiles *files, const char *file, Error *error) {
    bool found = false;
    return files->adapter && !repo_has(files->adapter, file, &found, error) ? NULL
           : found                                                          ? files->adapter
                                                                            : files->repo;
}

/* As in Transformers, a whole model beside an adapter is its base. Ours always name theirs. */
static bool open_base(ModelFiles *files, Adapter *adapter, RepoRequest request, Error *error) {
    bool is_ours = false;
    bool is_whole = false;
    if (!repo_has(files->adapter, ADAPTED_CONFIG, &is_ours, error) ||
        (!is_ours && !weights_are_in(files->adapter, &is_whole, error)) ||
        (is_whole && !adapter_name_base(adapter, request.name, request.revision, error))) {
        return false;
    }
    files->repo = files->repo ? files->repo : adapter_open_base(adapter, request, error);
    return files->repo != NULL;
}

/* Close `*adapter` even after a failure. The cache remembers an absent file, so the hub is asked
 * for an adapter once for each commit. */
static bool open_repos(ModelFiles *files, RepoRequest request, Adapter **adapter, Error *error) {
    if (!model_files_named(files)) {
        bool is_adapter = false;
        files->repo = repo_open(request, error);
        if (!files->repo || !repo_has(files->repo, ADAPTER_CONFIG, &is_adapter, error)) {
            return false;
        }
        if (is_adapter) {
            files->adapter = files->repo;
            files->repo = NULL;
        }
    }
    *adapter = files->adapter ? adapter_open(files->adapter, error) : NULL;
    return !files->adapter || (*adapter && open_base(files, *adapter, request, error));
}

/* Takes over the adapter, which may be NULL. */
static bool read_config(ModelFiles *files, Adapter *adapter, const Options *options,
                        Listener listener, Error *error) {
    const char *name = options->config_name;
    Repo *repo =
        name ? open_repo(name, options, listener, error) : repo_with(files, ADAPTED_CONFIG, error);
    bool is_ours = repo && repo == files->adapter;
    repo = repo && !name && !is_ours ? repo_with(files, "config.json", error) : repo;
    files->model = repo ? model_open(repo, is_ours ? ADAPTED_CONFIG : "config.json", error) : NULL;
    if (name) {
        repo_close(repo);
    }
    if (!files->model) {
        adapter_close(adapter);
        return false;
    }
    files->model->adapter = adapter;
    return !adapter || is_ours || lora_describe_head(files->model, error);
}

bool model_files_open_config(ModelFiles *files, const Options *options, Listener listener,
                             Error *error) {
    if (!options->model_name_or_path && options->config_name && !options->tokenizer_name) {
        return FAIL_INPUT(error, "--config_name needs --tokenizer_name to train from scratch, or "
                                 "--model_name_or_path to start from its weights");
    }
    if (!options->model_name_or_path && !options->config_name) {
        return FAIL_INPUT(error, "--model_name_or_path is needed: a folder, or a hub name such as "
                                 "distilbert-base-uncased");
    }
    Adapter *adapter = NULL;
    json_t *names =
        options->model_name_or_path ? model_list(options->model_name_or_path, error) : NULL;
    const char *first = json_string_at(names, 0); /* which stands for all */
    bool ok = !options->model_name_or_path ||
              (names && open_repos(files, request_for(first, options, listener), &adapter, error));
    json_decref(names);
    if (!ok) {
        adapter_close(adapter);
        return false;
    }
    return read_config(files, adapter, options, listener, error) &&
           (!options->config_overrides ||
            model_override(files->model, options->config_overrides, error));
}

static bool read_sentence_config(ModelFiles *files, Error *error) {
    Repo *repo = repo_with(files, (const char *[]){SENTENCE_FILES}[0], error);
    return !files->repo || (repo && model_read_sentence_config(files->model, repo, error));
}

/* Many models for embeddings still name the language model that they started from. */
const TaskKind *model_files_find_task(ModelFiles *files, const char *name, Error *error) {
    const TaskKind *kind = task_of_model(files->model, name, error);
    if (kind && kind->head != HEAD_MASKED && kind->head != HEAD_NEXT_TOKEN) {
        return kind;
    }
    return read_sentence_config(files, error) ? task_of_model(files->model, name, error) : NULL;
}

static bool fetch_if_there(void *repo, const char *file, Error *error) {
    Path path;
    bool found = false;
    return repo_fetch(repo, file, &path, &found, error);
}

static bool open_tokenizer(ModelFiles *files, const TaskSetup *setup, Error *error) {
    if (files->tokenizer) {
        return true;
    }
    const char *name = setup->options->tokenizer_name;
    Repo *repo = name ? open_repo(name, setup->options, setup->listener, error)
                      : repo_with(files, "tokenizer_config.json", error);
    bool ok = repo && tokenizer_fetch(repo_folder(repo), fetch_if_there, repo, error);
    ok = ok && path_format(&files->tokenizer_folder, error, "%s", repo_folder(repo));
    files->tokenizer = ok ? tokenizer_load(repo_folder(repo), error) : NULL;
    if (name) {
        repo_close(repo);
    }
    const char *side = setup->options->truncation_side;
    return files->tokenizer &&
           (!side || tokenizer_set_truncation(files->tokenizer,
                                              string_equal(side, "left")     ? TRUNCATE_LEFT
                                              : string_equal(side, "middle") ? TRUNCATE_MIDDLE
                                                                             : TRUNCATE_RIGHT,
                                              error));
}

static bool fail_for_head(const TaskKind *kind, const Family *family, const char *name,
                          Error *error) {
    const Family *suitable = family_with_head(kind->head);
    const TaskKind *only = task_only_for(family);
    Bytes advice = {0};
    static const char *const FORMS[] = {[FORM_ENCODER] = "an encoder",
                                        [FORM_DECODER] = "a decoder",
                                        [FORM_ENCODER_DECODER] = "an encoder-decoder"};
    bytes_printf(&advice, "%s such as %s", FORMS[suitable->form], suitable->example);
    if (only) {
        bytes_printf(&advice, "; %s is for %s", family->name, only->name);
    }
    error_set(error, ERROR_INPUT, "%s is a %s model, and %s needs %s", name, family->class_prefix,
              kind->name, bytes_text(&advice));
    bytes_free(&advice);
    return false;
}

static bool check_family(const TaskKind *kind, const ModelFiles *files, const Options *options,
                         Error *error) {
    const Family *family = files->model->config.family;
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

static bool start_from_scratch(ModelFiles *files, HeadKind head, const TaskSetup *setup,
                               Error *error) {
    if (open_tokenizer(files, setup, error)) {
        files->model = model_from_scratch(
            setup->options->model_type, head, setup->options->config_overrides,
            tokenizer_size(files->tokenizer), tokenizer_pad_id(files->tokenizer), error);
    }
    return files->model != NULL;
}

/* Transformers pads a batch with the tokenizer's token, and a decoder's classifier finds the end of
 * each text by the model's. So both need one, and the same. A stored classifier keeps its own. */
static bool settle_pad_token(ModelFiles *files, const TaskKind *kind, const TaskSetup *setup,
                             Error *error) {
    const ModelConfig *config = &files->model->config;
    bool is_stored = model_was_saved_with(files->model, kind->head);
    if (config->family->form != FORM_DECODER || kind->head != HEAD_SEQUENCE ||
        (is_stored && !setup->wanted[SPLIT_TRAIN])) {
        return true;
    }
    int64_t own = tokenizer_pad_id(files->tokenizer);
    int64_t id = own >= 0 && own < config->vocabulary ? own : config->end_token;
    id = config->pad_token >= 0 && (is_stored || id != own) ? config->pad_token : id;
    return id < 0 || (model_set_pad_token(files->model, id, error) &&
                      (id == own || tokenizer_set_pad(files->tokenizer, (int32_t)id, error)));
}

/* Sentence-transformers pads each batch, and refuses a tokenizer that cannot. */
static bool give_pad_token(ModelFiles *files, const TaskKind *kind, Error *error) {
    const ModelConfig *config = &files->model->config;
    return kind->head != HEAD_EMBEDDING || config->family->form != FORM_DECODER ||
           tokenizer_pad_id(files->tokenizer) >= 0 ||
           tokenizer_set_pad(files->tokenizer, (int32_t)config->end_token, error);
}

bool model_files_open(ModelFiles *files, const TaskKind *kind, TaskSetup *setup, Error *error) {
    const Options *options = setup->options;
    bool ok = options->model_type
                  ? start_from_scratch(files, kind->head, setup, error)
                  : model_files_open_config(files, options, setup->listener, error) &&
                        check_family(kind, files, options, error) &&
                        (kind->head != HEAD_EMBEDDING || read_sentence_config(files, error)) &&
                        open_tokenizer(files, setup, error) &&
                        settle_pad_token(files, kind, setup, error) &&
                        give_pad_token(files, kind, error);
    if (!ok || (setup->wanted[SPLIT_TRAIN] &&
                !model_reset_top_layers(files->model, options->reinit_layers, error))) {
        return false;
    }
    setup->repo = repo_with(files, GENERATION_CONFIG, error);
    if ((files->repo && !setup->repo) ||
        !adapter_follow_flags(files->model, options, setup->wanted[SPLIT_TRAIN], error)) {
        return false;
    }
    if (setup->wanted[SPLIT_TRAIN]) {
        adapter_warn_of_overrides(files->model, options, setup->listener);
    }
    setup->model = files->model;
    setup->tokenizer = files->tokenizer;
    return task_choose_length(kind, setup, error);
}

void model_files_close(ModelFiles *files) {
    tokenizer_free(files->tokenizer);
    model_close(files->model);
    repo_close(files->repo);
    repo_close(files->adapter);
    *files = (ModelFiles){0};
}
