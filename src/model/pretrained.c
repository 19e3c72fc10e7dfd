#include "model/pretrained.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "model/lora.h"

struct Pretrained {
    const Model *model;
    uint64_t seed;
    Weights *weights;
    const StoredTensor **sources; /* for each parameter; NULL for a new one */
    Digest *digests;              /* of each source; empty until it is read */
};

/* The same shape, or the same but for rows that a grown vocabulary added. A single row grows at its
 * end. */
static bool can_start_from(const Model *model, Dims wanted, Dims stored) {
    int axis = stored.rank == 2 && stored.at[0] == 1 && model->stored_vocabulary > 1;
    if (stored.rank > 0 && stored.at[axis] == model->stored_vocabulary &&
        wanted.at[axis] == model->config.vocabulary) {
        stored.at[axis] = wanted.at[axis];
    }
    return dims_equal(stored, wanted);
}

/* The layer that gives the classes comes last, as a weight and perhaps a bias. */
static bool has_other_classes(const Model *model, size_t index) {
    return model->class_rows && parameters_at(&model->parameters, index)->in_head &&
           index + 2 >= parameters_count(&model->parameters);
}

/* Whether a parameter may start afresh, given what is stored under its name. */
static bool allow_new(const Parameter *parameter, const StoredTensor *stored, const char *model,
                      PretrainedPolicy policy, Error *error) {
    if (parameter->in_head ? policy.may_start_head : stored && policy.may_resize_body) {
        return true;
    }
    const char *advice = parameter->in_head
                             ? "it was not trained for this task and these labels; add --do_train"
                         : policy.is_config_overridden
                             ? "check --config_overrides, as the stored weights must still fit"
                             : "the weights do not belong to this config.json";
    if (!stored) {
        return FAIL_INPUT(error, "%s has no tensor %s: %s", model, parameter->name, advice);
    }
    return FAIL_INPUT(error, "%s: %s is %s instead of %s: %s", stored->path, stored->name,
                      dims_text(stored->dims).text, dims_text(parameter->dims).text, advice);
}

/* Fewer layers in config.json than in the weights are legal, but seldom meant. */
static void warn_of_unused_layers(const Weights *weights, const char *module, int64_t layers,
                                  Listener listener) {
    char next[128];
    snprintf(next, sizeof next, "%s.%d.", module, (int)layers);
    for (size_t i = 0; i < weights_count(weights); i++) {
        if (strstr(weights_at(weights, i)->name, next)) {
            event_warning(
                listener,
                "the weights have more layers than the %d in config.json; the rest are unused",
                (int)layers);
            return;
        }
    }
}

static bool match(Pretrained *pretrained, const char *name, PretrainedPolicy policy, Error *error) {
    const ModelConfig *config = &pretrained->model->config;
    const Parameters *parameters = &pretrained->model->parameters;
    bool ok = true;
    Bytes fresh = {0};
    for (size_t i = 0; ok && i < parameters_count(parameters); i++) {
        const Parameter *parameter = parameters_at(parameters, i);
        const StoredTensor *stored = lora_find_stored(pretrained->model, parameter->name);
        if (!stored && (parameter->is_factor ||
                        parameter_is_in_top_layers(parameter, pretrained->model->new_layers))) {
            continue;
        }
        stored = stored ? stored
                        : config->family->find_stored(config, pretrained->weights, parameter->name);
        if (!stored && parameter->kind == PARAMETER_BUFFER) {
            continue;
        }
        bool is_unmatched =
            has_other_classes(pretrained->model, i) &&
            json_array_size(pretrained->model->class_rows) != (size_t)parameter->dims.at[0];
        if (stored && !is_unmatched &&
            can_start_from(pretrained->model, parameter->dims, stored->dims)) {
            pretrained->sources[i] = stored;
            continue;
        }
        ok = allow_new(parameter, stored, name, policy, error);
        bytes_printf(&fresh, "%s%s", fresh.size ? ", " : "", parameter->name);
        if (stored && dims_equal(stored->dims, parameter->dims)) {
            bytes_printf(&fresh, " (the stored one is for other classes)");
        } else if (stored) {
            bytes_printf(&fresh, " (%s replaces %s)", dims_text(parameter->dims).text,
                         dims_text(stored->dims).text);
        }
    }
    if (ok) {
        LayerLists lists = config->family->layer_lists(config);
        for (size_t i = 0; i < COUNT_OF(lists.at) && lists.at[i].module; i++) {
            warn_of_unused_layers(pretrained->weights, lists.at[i].module, lists.at[i].layers,
                                  policy.listener);
        }
    }
    if (pretrained->model->new_layers > 0) {
        bytes_printf(&fresh, "%sthe top %d of the layers", fresh.size ? ", and " : "",
                     (int)pretrained->model->new_layers);
    }
    if (ok && !policy.is_resumed) {
        event_note(policy.listener, "Newly initialised weights: %s",
                   fresh.size ? bytes_text(&fresh) : "none");
    }
    bytes_free(&fresh);
    return ok;
}

/* Transformers' class for a bare BERT has a pooler. Embeddings do not use it, but keep it. */
static bool keep_pooler(Model *model, const Weights *weights, Error *error) {
    static const char *const NAMES[] = {"weight", "bias"};
    const char *first = parameters_at(&model->parameters, 0)->name;
    bool ok = true;
    for (size_t i = 0; ok && model->head == HEAD_EMBEDDING && i < COUNT_OF(NAMES); i++) {
        char name[128];
        snprintf(name, sizeof name, "%.*s.pooler.dense.%s", (int)strcspn(first, "."), first,
                 NAMES[i]);
        const StoredTensor *stored =
            model->config.family->find_stored(&model->config, weights, name);
        ok = !stored ||
             parameters_add(&model->parameters,
                            (Parameter){name, stored->dims, PARAMETER_TABLE, .frozen = true});
    }
    return ok || FAIL_MEMORY(error);
}

static bool open_weights(Pretrained *pretrained, Model *model, Repo *repo, Error *error) {
    pretrained->weights = weights_open(repo, error);
    const Family *family = model->config.family;
    bool ties = false;
    return pretrained->weights &&
           (!family->find_tie ||
            (family->find_tie(&model->config, pretrained->weights, &ties, error) &&
             model_tie_head(model, ties, error))) &&
           keep_pooler(model, pretrained->weights, error);
}

bool pretrained_assume(Model *model, Error *error) {
    /* Transformers 4 writes torch_dtype, and 5 writes dtype. */
    const json_t *type = json_object_get(model->json, "dtype");
    type = type ? type : json_object_get(model->json, "torch_dtype");
    bool ok = lora_attach(model, NULL, error);
    for (size_t i = 0; i < parameters_count(&model->parameters); i++) {
        Parameter *parameter = parameters_edit(&model->parameters, i);
        parameter->is_bf16 =
            !parameter->in_adapter && string_equal(json_string_value(type), "bfloat16");
    }
    return ok;
}

Pretrained *pretrained_open(Model *model, Repo *repo, PretrainedPolicy policy, Error *error) {
    Pretrained *pretrained = calloc(1, sizeof *pretrained);
    if (!pretrained) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    *pretrained = (Pretrained){.model = model, .seed = policy.seed};
    bool ok =
        repo ? open_weights(pretrained, model, repo, error) &&
                   lora_attach(model, pretrained->weights, error)
             : !model->adapter ||
                   FAIL_INPUT(error,
                              "--use_peft adapts the weights of --model_name_or_path; add that");
    pretrained->sources = calloc(parameters_count(&model->parameters), sizeof *pretrained->sources);
    pretrained->digests = calloc(parameters_count(&model->parameters), sizeof *pretrained->digests);
    ok = ok && ((pretrained->sources && pretrained->digests) || FAIL_MEMORY(error));
    if (ok && repo) {
        ok = match(pretrained, repo_name(repo), policy, error);
    } else if (ok && !policy.may_start_head) {
        ok = FAIL_INPUT(
            error, "without --model_name_or_path all weights are random; add it, or --do_train");
    } else if (ok && !policy.is_resumed) {
        event_note(policy.listener,
                   "Newly initialised weights: all, as there is no --model_name_or_path");
    }
    if (!ok) {
        pretrained_close(pretrained);
        return NULL;
    }
    for (size_t i = 0; i < parameters_count(&model->parameters); i++) {
        Parameter *parameter = parameters_edit(&model->parameters, i);
        const StoredTensor *stored = pretrained->sources[i];
        parameter->is_bf16 = stored && !parameter->in_adapter && stored->dtype == DTYPE_BF16 &&
                             dims_equal(stored->dims, parameter->dims);
    }
    return pretrained;
}

void pretrained_close(Pretrained *pretrained) {
    if (pretrained) {
        weights_close(pretrained->weights);
        free(pretrained->sources);
        free(pretrained->digests);
        free(pretrained);
    }
}

/* New tokens start as the mean of the old ones, which hardly moves the model's predictions. In a
 * single row they start as zero. */
static void fill_added_rows(Dims wanted, Dims stored, float *values) {
    size_t old_rows = (size_t)stored.at[0];
    size_t width = dims_product(stored) / old_rows;
    memset(values + dims_product(stored), 0,
           (dims_product(wanted) - dims_product(stored)) * sizeof *values);
    for (size_t column = 0; wanted.at[0] > stored.at[0] && column < width; column++) {
        double sum = 0;
        for (size_t row = 0; row < old_rows; row++) {
            sum += values[row * width + column];
        }
        for (size_t row = old_rows; row < (size_t)wanted.at[0]; row++) {
            values[row * width + column] = (float)(sum / (double)old_rows);
        }
    }
}

static bool reorder_rows(const json_t *rows, Dims dims, float *values, Error *error) {
    size_t count = (size_t)dims.at[0];
    size_t width = dims_product(dims) / count;
    Bytes stored = {0};
    bytes_append(&stored, values, count * width * sizeof *values);
    for (size_t i = 0; !stored.failed && i < count; i++) {
        size_t row = (size_t)json_integer_value(json_array_get(rows, i)) % count;
        memcpy(values + i * width, BYTES_ITEMS(&stored, float) + row * width,
               width * sizeof *values);
    }
    bool ok = !stored.failed || FAIL_MEMORY(error);
    bytes_free(&stored);
    return ok;
}

/* Without `values`, it only takes the digest. */
static bool read_stored(const Pretrained *pretrained, size_t index, DType dtype, void *values,
                        Error *error) {
    const StoredTensor *stored = pretrained->sources[index];
    Digest *first = &pretrained->digests[index];
    Digest digest;
    Hash hash = hash_start(HASH_XXH3);
    if (!hash_finish_after(weights_read_as(stored, dtype, values, &hash, error), &hash, &digest,
                           error)) {
        return false;
    }
    if (!first->hex[0]) {
        *first = digest;
    }
    return string_equal(first->hex, digest.hex) ||
           FAIL_RUN(error, "%s: tensor '%s' has changed during the run; put the file back",
                    stored->path, stored->name);
}

/* Sets the digest of the base's weights in the head or in the body, and checks the recorded one. */
static bool identify_part(const Pretrained *pretrained, bool in_head, const json_t *recorded,
                          Digest *digest, Error *error) {
    const Model *model = pretrained->model;
    Hash hash = hash_start(HASH_XXH3);
    Hash stored = hash_start(HASH_XXH3);
    for (size_t i = 0; i < parameters_count(&model->parameters); i++) {
        const Parameter *parameter = parameters_at(&model->parameters, i);
        if (parameter->in_head != in_head || parameter->is_factor) {
            continue;
        }
        if (!parameter->in_adapter) {
            hash_add_text(&hash, pretrained->digests[i].hex);
        }
        if (!lora_find_stored(model, parameter->name)) {
            hash_add_text(&stored, pretrained->digests[i].hex);
        }
    }
    Digest as_stored;
    bool ok = hash_finish(&stored, &as_stored, error);
    return hash_finish_after(ok, &hash, digest, error) &&
           adapter_check_base(model->adapter, json_string_value(recorded), as_stored, error);
}

/* All tasks share the body, but only the adapter's own has the head that it was trained with. */
static bool identify_base(const Pretrained *pretrained, Error *error) {
    const Model *model = pretrained->model;
    const json_t *head = model_was_saved_with(model, model->head)
                             ? json_object_get(model->json, BASE_HEAD_DIGEST_KEY)
                             : NULL;
    return identify_part(pretrained, false, json_object_get(model->json, BASE_DIGEST_KEY),
                         &model->adapter->base_digest, error) &&
           identify_part(pretrained, true, head, &model->adapter->base_head_digest, error);
}

bool pretrained_digest(const Pretrained *pretrained, Digest *digest, Error *error) {
    const Model *model = pretrained->model;
    Hash hash = hash_start(HASH_XXH3);
    model_hash(model, &hash);
    bool ok = true;
    for (size_t i = 0; ok && i < parameters_count(&model->parameters); i++) {
        if (!pretrained->sources[i]) { /* its values follow from this and the seed */
            hash_add(&hash, &model->config.initial_deviation, sizeof(double));
        } else if (!pretrained->digests[i].hex[0]) {
            ok = read_stored(pretrained, i, DTYPE_F32, NULL, error);
        }
        hash_add_text(&hash, pretrained->digests[i].hex);
    }
    return hash_finish_after(ok, &hash, digest, error) &&
           (!model->adapter || identify_base(pretrained, error));
}

bool pretrained_read(const Pretrained *pretrained, size_t index, float *values, Error *error) {
    const ModelConfig *config = &pretrained->model->config;
    const Parameter *parameter = parameters_at(&pretrained->model->parameters, index);
    const StoredTensor *stored = pretrained->sources[index];
    if (stored) {
        bool ok = read_stored(pretrained, index, DTYPE_F32, values, error);
        if (ok) {
            fill_added_rows(parameter->dims, stored->dims, values);
        }
        return ok && (!has_other_classes(pretrained->model, index) ||
                      reorder_rows(pretrained->model->class_rows, parameter->dims, values, error));
    }
    if (parameter->is_factor) {
        lora_initialise(parameter, pretrained->seed, values);
    } else {
        config->family->initialise(config, parameter, pretrained->seed, values);
    }
    return true;
}

bool pretrained_read_as(const Pretrained *pretrained, size_t index, DType dtype, void *values,
                        Error *error) {
    Dims dims = parameters_at(&pretrained->model->parameters, index)->dims;
    const StoredTensor *stored = pretrained->sources[index];
    if (dtype == DTYPE_F32) {
        return pretrained_read(pretrained, index, values, error);
    }
    if (stored && dims_equal(stored->dims, dims) && !has_other_classes(pretrained->model, index)) {
        return read_stored(pretrained, index, dtype, values, error);
    }
    float *wide = calloc(dims_product(dims), sizeof *wide);
    bool ok = wide ? pretrained_read(pretrained, index, wide, error) : FAIL_MEMORY(error);
    if (ok) {
        weights_narrow(wide, dims_product(dims), values);
    }
    free(wide);
    return ok;
}
