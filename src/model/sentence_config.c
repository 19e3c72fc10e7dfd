#include "model/sentence_config.h"

#include <string.h>

#include "base/json.h"
#include "base/strings.h"
#include "model/config.h"

static const char *const FILES[] = {SENTENCE_FILES};
enum { MODULES, ENCODER_CONFIG, SETTINGS, POOLING_CONFIG };

/* Each by its name since version 5.4, and by its older key. Ours come first. */
static const struct {
    const char *name, *key;
} MODES[] = {[POOLING_MEAN] = {"mean", "pooling_mode_mean_tokens"},
             [POOLING_FIRST] = {"cls", "pooling_mode_cls_token"},
             [POOLING_LAST] = {"lasttoken", "pooling_mode_lasttoken"},
             {"max", "pooling_mode_max_tokens"},
             {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
             {"weightedmean", "pooling_mode_weightedmean_tokens"}};

typedef bool ConfigParser(ConfigReader *reader, SentenceConfig *config);

static bool parse_pooling(ConfigReader *reader, SentenceConfig *config) {
    const json_t *named = config_value(reader, "pooling_mode");
    named = json_array_size(named) == 1 ? json_array_get(named, 0) : named;
    size_t count = 0;
    size_t mode = POOLING_MEAN;
    for (size_t i = 0; i < COUNT_OF(MODES); i++) {
        if (named ? string_equal(json_string_value(named), MODES[i].name)
                  : config_flag(reader, MODES[i].key, false)) {
            mode = i;
            count++;
        }
    }
    config->pooling = mode < POOLING_KINDS ? (Pooling)mode : POOLING_MEAN;
    config->skips_prompt = !config_flag(reader, "include_prompt", true);
    return reader->ok &&
           ((mode < POOLING_KINDS && (count == 1 || (count == 0 && !named))) ||
            FAIL_INPUT(reader->error,
                       "only one of the poolings mean, cls and lasttoken is supported"));
}

static bool parse_encoder(ConfigReader *reader, SentenceConfig *config) {
    static const char *const VARIANTS[] = {
        "processing_kwargs", "query_length", "document_length", "query_expansion",
        "model_args",        "model_kwargs", "tokenizer_args",  "processor_kwargs",
        "config_args",       "config_kwargs"};
    for (size_t i = 0; i < COUNT_OF(VARIANTS); i++) {
        const json_t *value = config_value(reader, VARIANTS[i]);
        config_refuse(reader, VARIANTS[i],
                      value && (!json_is_object(value) || json_object_size(value) > 0));
    }
    const json_t *inputs = config_value(reader, "modality_config");
    if (json_object_size(inputs) > (json_object_get(inputs, "text") != NULL)) {
        return FAIL_INPUT(reader->error, "modality_config asks for more than plain text, such as a "
                                         "chat template around it, which is not supported");
    }
    const char *task = config_name(reader, "transformer_task", NULL);
    config_refuse(reader, "transformer_task", task && !string_equal(task, "feature-extraction"));
    config->max_length = config_count(reader, "max_seq_length", 0, 1, INT32_MAX);
    config->lowers_case = config_flag(reader, "do_lower_case", false);
    return reader->ok;
}

static bool parse_settings(ConfigReader *reader, SentenceConfig *config) {
    config->kept_width = config_count(reader, "truncate_dim", 0, 1, MAX_WIDTH);
    config->settings = json_incref((json_t *)reader->json);
    return reader->ok;
}

static bool parse_file(SentenceConfig *config, Repo *repo, const char *file, bool is_needed,
                       ConfigParser *parse, Error *error) {
    Path path;
    bool found = true;
    if (!repo_fetch(repo, file, &path, is_needed ? NULL : &found, error) || !found) {
        return !found;
    }
    json_t *json = json_read_object(path.text, error);
    bool ok = json && parse(&(ConfigReader){json, error, true}, config);
    if (json && !ok) {
        error_prefix(error, "%s/%s: ", repo_name(repo), file);
    }
    json_decref(json);
    return ok;
}

static const char *member(const json_t *modules, size_t index, const char *key) {
    const char *value = json_string_value(json_object_get(json_array_get(modules, index), key));
    return value ? value : "";
}

/* The packages between the library and the class differ between versions. */
static bool is_module(const json_t *modules, size_t index, const char *class) {
    const char *type = member(modules, index, "type");
    return string_starts_with(type, "sentence_transformers.") &&
           string_equal(strrchr(type, '.') + 1, class);
}

static bool check_modules(const json_t *modules, const Repo *repo, Error *error) {
    static const char *const CLASSES[] = {"Transformer", "Pooling", "Normalize"};
    for (size_t i = 0; i < json_array_size(modules); i++) {
        const char *path = member(modules, i, "path");
        bool is_in_place = i == 0 ? !*path : i > 1 || (*path && *path != '.' && !strchr(path, '/'));
        if (i >= COUNT_OF(CLASSES) || !is_module(modules, i, CLASSES[i]) || !is_in_place) {
            return FAIL_INPUT(
                error,
                "%s/%s: the module %.100s in \"%.100s\" is not supported; packtrain "
                "computes a Transformer at the top, then Pooling, and perhaps Normalize",
                repo_name(repo), FILES[MODULES], member(modules, i, "type"), path);
        }
    }
    return true;
}

static bool read_modules(SentenceConfig *config, const json_t *modules, Repo *repo, Error *error) {
    for (size_t i = 0; i < json_array_size(modules); i++) {
        config->is_stored |= string_ends_with(member(modules, i, "type"), ".Pooling");
    }
    if (!config->is_stored) { /* such as a cross-encoder */
        return true;
    }
    config->normalizes = json_array_size(modules) > 2;
    Path pooling;
    return check_modules(modules, repo, error) &&
           path_format(&pooling, error, "%s/config.json", member(modules, 1, "path")) &&
           parse_file(config, repo, pooling.text, true, parse_pooling, error) &&
           parse_file(config, repo, FILES[ENCODER_CONFIG], false, parse_encoder, error) &&
           parse_file(config, repo, FILES[SETTINGS], false, parse_settings, error);
}

bool sentence_config_read(SentenceConfig *config, Repo *repo, Error *error) {
    Path path;
    bool found = true;
    if (!repo_fetch(repo, FILES[MODULES], &path, &found, error) || !found) {
        return !found;
    }
    json_t *modules = json_read_array(path.text, error);
    bool ok = modules && read_modules(config, modules, repo, error);
    json_decref(modules);
    return ok;
}

static json_t *module(int index, const char *path, const char *class) {
    return json_pack("{s:i, s:o, s:s, s:s+}", "idx", index, "name", json_sprintf("%d", index),
                     "path", path, "type", "sentence_transformers.models.", class);
}

static json_t *pooling_config(const SentenceConfig *config, int64_t width) {
    json_t *json = json_pack("{s:I, s:b}", "word_embedding_dimension", (json_int_t)width,
                             "include_prompt", !config->skips_prompt);
    for (Pooling mode = 0; mode < POOLING_KINDS; mode++) {
        json_object_set_new(json, MODES[mode].key, json_boolean(mode == config->pooling));
    }
    return json;
}

bool sentence_config_save(const SentenceConfig *config, int64_t width, int64_t max_length,
                          const char *folder, Error *error) {
    json_t *contents[] = {
        [MODULES] = json_pack("[o, o, o*]", module(0, "", "Transformer"),
                              module(1, POOLING_FOLDER, "Pooling"),
                              config->normalizes ? module(2, "2_Normalize", "Normalize") : NULL),
        [ENCODER_CONFIG] = json_pack("{s:I, s:b}", "max_seq_length", (json_int_t)max_length,
                                     "do_lower_case", config->lowers_case),
        [SETTINGS] = config->settings ? json_incref(config->settings) : json_object(),
        [POOLING_CONFIG] = pooling_config(config, width)};
    Path path;
    bool ok = path_format(&path, error, "%s/" POOLING_FOLDER, folder) &&
              folder_create(path.text, 0777, error);
    for (size_t i = COUNT_OF(FILES); i-- > 0;) { /* modules.json vouches for the others */
        ok = ok && (contents[i] || FAIL_MEMORY(error)) &&
             path_format(&path, error, "%s/%s", folder, FILES[i]) &&
             json_write(path.text, contents[i], JSON_INDENT(2) | JSON_SHORT_REALS, error);
        json_decref(contents[i]);
    }
    return ok;
}
