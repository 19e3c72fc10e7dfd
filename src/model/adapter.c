#include "model/adapter.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/strings.h"

/* PEFT has none for a masked language model. */
static const char *const TASK_TYPES[HEAD_KINDS] = {
    [HEAD_TOKEN] = "TOKEN_CLS",      [HEAD_SEQUENCE] = "SEQ_CLS",
    [HEAD_SEQ2SEQ] = "SEQ_2_SEQ_LM", [HEAD_NEXT_TOKEN] = "CAUSAL_LM",
    [HEAD_SPAN] = "QUESTION_ANS",    [HEAD_EMBEDDING] = "FEATURE_EXTRACTION",
};

/* The keys that we read, that the stored tensors reflect, or that change no result. Any other must
 * be off, so a new variant of LoRA is refused too. */
static const char *const KNOWN_KEYS[] = {"peft_type",
                                         "task_type",
                                         "auto_mapping",
                                         "peft_version",
                                         "base_model_name_or_path",
                                         "revision",
                                         "inference_mode",
                                         "r",
                                         "lora_alpha",
                                         "lora_dropout",
                                         "use_rslora",
                                         "target_modules",
                                         "exclude_modules",
                                         "layers_to_transform",
                                         "layers_pattern",
                                         "modules_to_save",
                                         "fan_in_fan_out",
                                         "megatron_core",
                                         "qalora_group_size",
                                         "eva_config",
                                         "runtime_config",
                                         "ensure_weight_tying"};

/* These starts leave the base as it is. Others, such as pissa, take their factors out of it. */
static const char *const PLAIN_STARTS[] = {"gaussian", "eva", "orthogonal"};

static bool is_among(const char *word, const char *const *words, size_t count) {
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        found |= string_equal(word, words[i]);
    }
    return found;
}

static bool is_plain(const char *key, const json_t *value) {
    const char *text = json_string_value(value);
    if (string_equal(key, "init_lora_weights")) {
        return !text || is_among(text, PLAIN_STARTS, COUNT_OF(PLAIN_STARTS));
    }
    return is_among(key, KNOWN_KEYS, COUNT_OF(KNOWN_KEYS)) || json_is_null(value) ||
           json_is_false(value) || string_equal(text, "none") ||
           (json_is_array(value) && json_array_size(value) == 0) ||
           (json_is_object(value) && json_object_size(value) == 0);
}

#define MERGE_IN_PEFT "merge it into its base with PEFT's merge_and_unload(), and give that model"

static bool check_plain(json_t *config, Error *error) {
    const char *type = json_string_value(json_object_get(config, "peft_type"));
    if (!string_equal(type, "LORA")) {
        return FAIL_INPUT(error, "peft_type is %.40s, and only LORA is supported; " MERGE_IN_PEFT,
                          type ? type : "missing");
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (config, key, value) {
        if (!is_plain(key, value)) {
            return FAIL_INPUT(
                error, "%.80s is set, and only plain LoRA is supported; " MERGE_IN_PEFT, key);
        }
    }
    return true;
}

/* NULL for anything but a list of names, such as a regular expression. */
static json_t *read_names(const json_t *config, const char *key) {
    json_t *names = json_object_get(config, key);
    bool is_list = json_is_array(names);
    for (size_t i = 0; i < json_array_size(names); i++) {
        is_list &= json_string_at(names, i) != NULL;
    }
    return is_list ? json_copy(names) : NULL;
}

static bool read_settings(Adapter *adapter, Error *error) {
    ConfigReader reader = {adapter->config, error, true};
    adapter->rank = config_count(&reader, "r", 8, 1, MAX_WIDTH);
    adapter->alpha = config_positive(&reader, "lora_alpha", 8);
    adapter->dropout = config_fraction(&reader, "lora_dropout", 0);
    adapter->is_rank_stabilised = config_flag(&reader, "use_rslora", false);
    adapter->targets = read_names(adapter->config, "target_modules");
    adapter->saved = read_names(adapter->config, "modules_to_save");
    const char *base = config_name(&reader, "base_model_name_or_path", "");
    const char *revision = config_name(&reader, "revision", "");
    return reader.ok && adapter_name_base(adapter, base, revision, error);
}

bool adapter_name_base(Adapter *adapter, const char *base, const char *revision, Error *error) {
    char *folder = path_is_folder(base) ? realpath(base, NULL) : NULL;
    bool is_pinned = !folder && revision && !string_equal(revision, "main");
    bool ok = path_format(&adapter->base, error, "%s", folder ? folder : base) &&
              path_format(&adapter->revision, error, "%s", is_pinned ? revision : "");
    free(folder);
    return ok;
}

Adapter *adapter_new(const char *base, const char *revision, Error *error) {
    Adapter *adapter = calloc(1, sizeof *adapter);
    if (!(adapter || FAIL_MEMORY(error)) || !adapter_name_base(adapter, base, revision, error)) {
        free(adapter);
        return NULL;
    }
    return adapter;
}

Adapter *adapter_open(Repo *repo, Error *error) {
    Adapter *adapter = adapter_new("", NULL, error);
    Path path;
    bool ok = adapter && path_format(&adapter->name, error, "%s", repo_name(repo)) &&
              repo_fetch(repo, ADAPTER_CONFIG, &path, NULL, error);
    if (ok) {
        adapter->config = json_read_object(path.text, error);
        ok = adapter->config != NULL;
    }
    if (ok && !(check_plain(adapter->config, error) && read_settings(adapter, error))) {
        error_prefix(error, "%s/" ADAPTER_CONFIG ": ", repo_name(repo));
        ok = false;
    }
    if (ok) {
        adapter->weights = weights_open_adapter(repo, error);
    }
    if (!ok || !adapter->weights) {
        adapter_close(adapter);
        return NULL;
    }
    return adapter;
}

void adapter_close(Adapter *adapter) {
    if (adapter) {
        json_decref(adapter->targets);
        json_decref(adapter->saved);
        json_decref(adapter->config);
        weights_close(adapter->weights);
        free(adapter);
    }
}

HeadKind adapter_head(const Adapter *adapter) {
    const char *type = json_string_value(json_object_get(adapter->config, "task_type"));
    const char *class = json_string_value(
        json_object_get(json_object_get(adapter->config, "auto_mapping"), "base_model_class"));
    HeadKind head = 0;
    while (head < HEAD_KINDS && !(type ? string_equal(type, TASK_TYPES[head])
                                       : class && head != HEAD_EMBEDDING &&
                                             string_ends_with(class, head_class_suffix(head)))) {
        head++;
    }
    return head;
}

bool adapter_check_base(const Adapter *adapter, const char *recorded, Digest now, Error *error) {
    return !adapter->weights || !recorded || string_equal(recorded, now.hex) ||
           FAIL_INPUT(error,
                      "%s is an adapter for another base: it was trained on other weights than "
                      "%s has now; set base_model_name_or_path in its " ADAPTER_CONFIG
                      " to the model that it was trained on",
                      adapter->name.text, adapter->base.text);
}

bool adapter_save_config(const Adapter *adapter, const Family *family, HeadKind head,
                         const char *folder, Error *error) {
    json_t *class = TASK_TYPES[head] ? NULL
                                     : json_pack("{s:s, s:s}", "base_model_class",
                                                 family_class_name(family, head).text,
                                                 "parent_library", "transformers");
    bool is_whole = adapter->alpha == (double)(json_int_t)adapter->alpha;
    json_t *config =
        json_pack("{s:s, s:s?, s:o?, s:o, s:s?, s:I, s:o, s:f, s:b, s:O, s:O?, s:s, s:b, s:b}",
                  "peft_type", "LORA", "task_type", TASK_TYPES[head], "auto_mapping", class,
                  "base_model_name_or_path", json_string_nocheck(adapter->base.text), "revision",
                  adapter->revision.text[0] ? adapter->revision.text : NULL, "r",
                  (json_int_t)adapter->rank, "lora_alpha",
                  is_whole ? json_integer((json_int_t)adapter->alpha) : json_real(adapter->alpha),
                  "lora_dropout", adapter->dropout, "use_rslora", adapter->is_rank_stabilised,
                  "target_modules", adapter->targets, "modules_to_save",
                  json_array_size(adapter->saved) > 0 ? adapter->saved : NULL, "bias", "none",
                  "fan_in_fan_out", adapter->is_transposed, "inference_mode", true);
    Path path;
    bool ok = (config || FAIL_MEMORY(error)) &&
              path_format(&path, error, "%s/" ADAPTER_CONFIG, folder) &&
              json_write(path.text, config, JSON_INDENT(2) | JSON_SHORT_REALS, error);
    json_decref(config);
    return ok;
}
