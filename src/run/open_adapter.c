#include "run/open_adapter.h"

#include <string.h>

#include "base/json.h"
#include "base/strings.h"

#define ADVICE                                                                                     \
    "set base_model_name_or_path in its " ADAPTER_CONFIG " to the model's folder or hub name"

Repo *adapter_open_base(Adapter *adapter, RepoRequest request, Error *error) {
    if (!adapter->base.text[0]) {
        error_set(error, ERROR_INPUT, "%s is an adapter that does not name its base; " ADVICE,
                  adapter->name.text);
        return NULL;
    }
    request.name = adapter->base.text;
    request.revision = adapter->revision.text;
    Repo *repo = repo_open(request, error);
    if (!repo) {
        Error cause = *error;
        error_set(error, cause.kind,
                  "%s is an adapter, and its base cannot be opened (%.1200s); " ADVICE,
                  adapter->name.text, cause.message);
    }
    return repo;
}

static bool is_within(json_t *names, const json_t *all) {
    bool is_all = true;
    for (size_t i = 0; i < json_array_size(names); i++) {
        bool found = false;
        for (size_t j = 0; j < json_array_size(all); j++) {
            found |= json_equal(json_array_get(names, i), json_array_get(all, j));
        }
        is_all &= found;
    }
    return is_all;
}

/* All-linear is saved as the names that it stood for, so it cannot be compared. */
static bool has_other_targets(const Adapter *adapter, const char *list) {
    json_t *names = string_equal(list, ALL_LINEAR) ? NULL : options_split(list);
    bool differs =
        names && !(is_within(names, adapter->targets) && is_within(adapter->targets, names));
    json_decref(names);
    return differs;
}

/* Of the settings, only the dropout can change once there are weights. */
static bool check_stored(Adapter *adapter, const Options *options, Error *error) {
    if (options_given(options, "use_peft") && !options->use_peft) {
        return FAIL_INPUT(error,
                          "--use_peft is false, but %s is an adapter; to train all weights, first "
                          "make a whole model of it with --merge_adapter",
                          adapter->name.text);
    }
    json_t *saved = options_split(options->lora_modules_to_save);
    const char *flag =
        options_given(options, "lora_r") && options->lora_r != adapter->rank ? "lora_r"
        : options_given(options, "lora_alpha") && options->lora_alpha != adapter->alpha
            ? "lora_alpha"
        : options_given(options, "use_rslora") && options->use_rslora != adapter->is_rank_stabilised
            ? "use_rslora"
        : has_other_targets(adapter, options->lora_target_modules) ? "lora_target_modules"
        : !is_within(saved, adapter->saved)                        ? "lora_modules_to_save"
                                                                   : NULL;
    json_decref(saved);
    adapter->dropout =
        options_given(options, "lora_dropout") ? options->lora_dropout : adapter->dropout;
    return !flag || FAIL_INPUT(error,
                               "--%s differs from the adapter %s, which this run trains further; "
                               "leave it out, or start from a model with the adapter merged",
                               flag, adapter->name.text);
}

static bool start_new(Model *model, const Options *options, Error *error) {
    const char *base = options->model_name_or_path;
    Adapter *adapter = model->adapter =
        adapter_new(base ? base : "", options->model_revision, error);
    if (adapter) {
        adapter->rank = options->lora_r;
        adapter->alpha = options->lora_alpha;
        adapter->dropout = options->lora_dropout;
        adapter->is_rank_stabilised = options->use_rslora;
        adapter->targets = options_split(options->lora_target_modules);
        adapter->saved = options_split(options->lora_modules_to_save);
    }
    return adapter != NULL;
}

static bool refuse_without_adapter(const Options *options, Error *error) {
    static const char *const FLAGS[] = {
        "lora_r",     "lora_alpha",          "lora_dropout",
        "use_rslora", "lora_target_modules", "lora_modules_to_save"};
    for (size_t i = 0; !options_given(options, "use_peft") && i < COUNT_OF(FLAGS); i++) {
        if (options_given(options, FLAGS[i])) {
            return FAIL_INPUT(
                error,
                "--%s is a setting of LoRA; add --use_peft, or leave it out to train all weights",
                FLAGS[i]);
        }
    }
    return true;
}

/* PEFT would take it from the base's config.json. In other families the head's shape shows it. */
static bool changes_pooling(const Model *model, const Options *options) {
    return options->pooling && model->config.family->pooling_key &&
           string_equal(options->pooling, "mean") != model->config.pools_mean;
}

void adapter_warn_of_overrides(const Model *model, const Options *options, Listener listener) {
    json_t *items =
        model->adapter && !options->merge_adapter ? options_split(options->config_overrides) : NULL;
    for (size_t i = 0; i < json_array_size(items); i++) {
        const char *item = json_string_at(items, i);
        if (strchr(item, '=') && !strstr(item, "drop")) {
            event_warning(listener,
                          "PEFT will not see %.200s, as it reads the base's config.json; set it "
                          "there too, or add --merge_adapter",
                          item);
        }
    }
    json_decref(items);
}

bool adapter_follow_flags(Model *model, const Options *options, bool trains, Error *error) {
    if (trains && !(model->adapter      ? check_stored(model->adapter, options, error)
                    : options->use_peft ? start_new(model, options, error)
                                        : refuse_without_adapter(options, error))) {
        return false;
    }
    if (trains && model->adapter && options->reinit_layers > 0) {
        return FAIL_INPUT(error,
                          "--reinit_layers resets weights that LoRA keeps frozen; leave it out");
    }
    if (trains && model->adapter && !options->merge_adapter && changes_pooling(model, options)) {
        return FAIL_INPUT(error,
                          "an adapter cannot tell PEFT of --pooling %s, so it would give other "
                          "answers there; add --merge_adapter, or keep the model's own pooling",
                          options->pooling);
    }
    return model->adapter || !options->merge_adapter ||
           FAIL_INPUT(error, "--merge_adapter has nothing to merge; give an adapter as "
                             "--model_name_or_path, or train one with --use_peft");
}
