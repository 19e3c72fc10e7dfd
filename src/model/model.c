#include "model/model.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/sizes.h"
#include "base/strings.h"
#include "model/decoder_generation.h"
#include "model/encoder_decoder.h"
#include "model/nn/pooling.h"

/* The version of the folder that a run saves. Models from elsewhere have no such key. */
static const char FORMAT_KEY[] = "packtrain_format_version";
enum { FORMAT_VERSION = 1 };
static const char LENGTH_KEY[] = "packtrain_max_seq_length";
static const char POOLING_KEY[] = "packtrain_pooling"; /* unless the family has its own */

typedef struct {
    char text[24];
} Decimal;

static Decimal decimal(size_t number) {
    Decimal digits;
    snprintf(digits.text, sizeof digits.text, "%zu", number);
    return digits;
}

static bool read_labels(Model *model, Error *error) {
    const json_t *names = json_object_get(model->json, "id2label");
    model->stored_labels = json_array();
    if (json_object_size(names) > MAX_LABELS) {
        return FAIL_INPUT(error, "id2label has more than the limit of %d labels", MAX_LABELS);
    }
    for (size_t id = 0; id < json_object_size(names); id++) {
        json_t *name = json_object_get(names, decimal(id).text);
        if (!json_is_string(name) && !json_is_integer(name)) {
            return FAIL_INPUT(error, "id2label has no name for label %zu", id);
        }
        name = json_is_string(name)
                   ? json_incref(name)
                   : json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(name));
        if (json_array_append_new(model->stored_labels, name) != 0) {
            return FAIL_MEMORY(error);
        }
    }
    /* Transformers leaves out id2label when it is the default one. */
    bool classifies =
        model_was_saved_with(model, HEAD_TOKEN) || model_was_saved_with(model, HEAD_SEQUENCE);
    if (classifies && json_array_size(model->stored_labels) == 0) {
        json_decref(model->stored_labels);
        model->stored_labels = json_pack("[s, s]", "LABEL_0", "LABEL_1");
    }
    return model->stored_labels || FAIL_MEMORY(error);
}

static const char *pooling_key(const Family *family) {
    return family->pooling_key ? family->pooling_key : POOLING_KEY;
}

static const char *pooling_name(const ModelConfig *config) {
    return config->pools_mean ? "mean" : "cls";
}

static bool read_pooling(ConfigReader *reader, ModelConfig *config) {
    const char *key = pooling_key(config->family);
    const char *name = config_name(reader, key, "cls");
    config->pools_mean = string_equal(name, "mean");
    return reader->ok && (string_equal(name, pooling_name(config)) ||
                          FAIL_INPUT(reader->error, "%s must be cls or mean", key));
}

static bool check_plain(const json_t *json, Error *error) {
    ConfigReader reader = {json, error, true};
    if (config_value(&reader, "quantization_config")) {
        return FAIL_INPUT(error, "it has a quantization_config, and quantised weights are not "
                                 "supported; use the model that they were made from");
    }
    return !(config_value(&reader, "vision_config") || config_value(&reader, "audio_config") ||
             config_value(&reader, "text_config")) ||
           FAIL_INPUT(error, "this is a multimodal model, which is not supported; use one for text "
                             "alone, such as google/gemma-3-1b-it");
}

static bool read_config(Model *model, Error *error) {
    const char *type = json_string_value(json_object_get(model->json, "model_type"));
    const Family *family = check_plain(model->json, error) ? family_named(type, error) : NULL;
    if (!family) {
        return false;
    }
    model->config = (ModelConfig){.family = family, .own = calloc(1, family->own_config_size)};
    ConfigReader reader = {model->json, error, true};
    return model->config.own ? family->read_config(&reader, &model->config) &&
                                   read_pooling(&reader, &model->config)
                             : FAIL_MEMORY(error);
}

/* Takes over the JSON, which may be NULL after an error. */
static Model *model_of(json_t *json, Error *error) {
    Model *model = json ? calloc(1, sizeof *model) : NULL;
    if (!model) {
        (void)(json && FAIL_MEMORY(error));
        json_decref(json);
        return NULL;
    }
    model->json = json;
    bool ok = json_integer_value(json_object_get(json, FORMAT_KEY)) > FORMAT_VERSION
                  ? FAIL_INPUT(error, "a newer packtrain saved this model; upgrade to open it")
                  : read_config(model, error) && read_labels(model, error);
    if (!ok) {
        model_close(model);
        return NULL;
    }
    model->stored_vocabulary = model->config.vocabulary;
    model->trained_length = json_integer_value(json_object_get(json, LENGTH_KEY));
    return model;
}

Model *model_open(Repo *repo, const char *file, Error *error) {
    Path path;
    json_t *json =
        repo_fetch(repo, file, &path, NULL, error) ? json_read_object(path.text, error) : NULL;
    Model *model = model_of(json, error);
    if (json && !model) {
        error_prefix(error, "%s/%s: ", repo_name(repo), file);
    }
    return model;
}

static const char *architecture(const Model *model) {
    return json_string_at(json_object_get(model->json, "architectures"), 0);
}

/* Beside a model that we saved with another head, such files can only be an earlier model's. */
bool model_read_sentence_config(Model *model, Repo *repo, Error *error) {
    const char *name = architecture(model);
    bool is_causal = name && string_ends_with(name, head_class_suffix(HEAD_NEXT_TOKEN));
    model->sentence.pooling = is_causal ? POOLING_LAST : POOLING_MEAN;
    return (json_object_get(model->json, FORMAT_KEY) &&
            !string_equal(name, family_class_name(model->config.family, HEAD_EMBEDDING).text)) ||
           sentence_config_read(&model->sentence, repo, error);
}

/* A new config.json that spells out the family's default settings. */
static json_t *default_config(const char *type, HeadKind head, Error *error) {
    json_t *bare = json_pack("{s:s}", "model_type", type);
    Model *model = bare || FAIL_MEMORY(error) ? model_of(bare, error) : NULL;
    const Family *family = model ? model->config.family : NULL;
    bool ok = family &&
              (family->heads[head] || FAIL_INPUT(error, "%s has no %s language model; use %s", type,
                                                 head == HEAD_MASKED ? "masked" : "causal",
                                                 family_with_head(head)->model_type)) &&
              (family->write_defaults(&model->config, model->json) || FAIL_MEMORY(error));
    if (!ok) {
        error_prefix(error, "--model_type: ");
    }
    json_t *json = ok ? json_incref(model->json) : NULL;
    model_close(model);
    return json;
}

Model *model_from_scratch(const char *type, HeadKind head, const char *overrides,
                          int64_t vocabulary, int64_t pad_token, Error *error) {
    json_t *json = default_config(type, head, error);
    json_t *fitted = json_pack("{s:I, s:o}", "vocab_size", (json_int_t)vocabulary, "pad_token_id",
                               pad_token < 0 ? json_null() : json_integer(pad_token));
    bool ok = json && (json_object_update(json, fitted) == 0 || FAIL_MEMORY(error)) &&
              (!overrides || config_override(json, json, overrides, error));
    json_decref(fitted);
    if (!ok) {
        json_decref(json);
        return NULL;
    }
    Model *model = model_of(json, error);
    if (!model) {
        error_prefix(error, "%s: ", overrides ? "--config_overrides" : "--model_type");
    }
    return model;
}

bool model_override(Model *model, const char *overrides, Error *error) {
    const Family *family = model->config.family;
    /* A config.json may leave out a setting that has its default value. */
    json_t *known = json_copy(model->json);
    bool ok =
        (known && (!family->write_defaults || family->write_defaults(&model->config, known))) ||
        FAIL_MEMORY(error);
    ok = ok && config_override(model->json, known, overrides, error);
    json_decref(known);
    if (!ok) {
        return false;
    }
    free(model->config.own);
    model->config.own = NULL;
    if (!read_config(model, error)) {
        error_prefix(error, "--config_overrides: ");
        return false;
    }
    model->stored_vocabulary = model->config.vocabulary;
    return true;
}

bool model_reset_top_layers(Model *model, int64_t count, Error *error) {
    LayerLists lists = model->config.family->layer_lists(&model->config);
    int64_t layers = lists.at[0].layers + lists.at[1].layers;
    model->new_layers = count;
    return count <= layers ||
           FAIL_INPUT(error, "--reinit_layers %lld is more than the model's %lld layers",
                      (long long)count, (long long)layers);
}

size_t model_max_length(const Model *model) {
    const Family *family = model->config.family;
    return family->max_length ? family->max_length(&model->config) : 0;
}

bool model_choose_pooling(Model *model, const char *name, bool trains, Error *error) {
    const char *own = pooling_name(&model->config);
    model->config.pools_mean = string_equal(name, "mean");
    return trains || string_equal(name, own) ||
           FAIL_INPUT(error,
                      "--pooling %s does not fit a model that was trained with %s; leave it out, "
                      "or add --do_train",
                      name, own);
}

bool model_set_pad_token(Model *model, int64_t id, Error *error) {
    model->config.pad_token = id;
    return json_object_set_new(model->json, "pad_token_id", json_integer(id)) == 0 ||
           FAIL_MEMORY(error);
}

static bool pools_mean(const Model *model) {
    return model->head == HEAD_SEQUENCE && model->config.pools_mean;
}

static bool embeds_mean(const Model *model) {
    return model->head == HEAD_EMBEDDING && model->sentence.pooling == POOLING_MEAN;
}

bool model_fits_transformers(const Model *model) {
    return !pools_mean(model) || model->config.family->pooling_key;
}

bool model_expects_prefix(const Model *model, const char *name) {
    const char *const *start = model->config.family->prefixed_models;
    while (*start && !string_starts_with(name, *start)) {
        start++;
    }
    return *start != NULL;
}

void model_grow_vocabulary(Model *model, int64_t size) {
    model->config.vocabulary = size > model->config.vocabulary ? size : model->config.vocabulary;
}

void model_close(Model *model) {
    if (model) {
        json_decref(model->json);
        json_decref(model->stored_labels);
        json_decref(model->labels);
        json_decref(model->class_rows);
        json_decref(model->sentence.settings);
        adapter_close(model->adapter);
        parameters_free(&model->parameters);
        free(model->config.own);
        free(model);
    }
}

bool model_was_saved_with(const Model *model, HeadKind head) {
    const char *name = architecture(model);
    const Family *family = model->config.family;
    return head == HEAD_EMBEDDING ? model->sentence.is_stored
           : head == HEAD_SEQ2SEQ
               ? family->form == FORM_ENCODER_DECODER
               : name && (string_ends_with(name, head_class_suffix(head)) ||
                          string_equal(name, family_class_name(family, head).text));
}

bool model_names_labels(const Model *model) {
    const char *first = json_string_value(json_array_get(model->stored_labels, 0));
    return first && !string_equal(first, "LABEL_0");
}

static States run_body(const Model *model, Scope scope, ModelInputs inputs) {
    const Family *family = model->config.family;
    Tensor targets = inputs.targets;
    if (model->head == HEAD_SEQUENCE && family->form == FORM_DECODER) {
        targets = pooling_last_slots(inputs.tokens, inputs.rows.segments, targets,
                                     model->config.pad_token);
    }
    bool takes_mean = pools_mean(model) || embeds_mean(model);
    inputs.targets = takes_mean ? NULL : targets;
    scope.keys = layer_per_token(inputs.rows.keys);
    States states = family->body(scope, &model->config, inputs);
    return takes_mean ? pooling_mean(states, inputs.rows.segments, targets, embeds_mean(model))
                      : states;
}

static size_t count_outputs(const Model *model) {
    return model->head == HEAD_EMBEDDING ? 0
           : model->head == HEAD_SPAN    ? 2
           : model->labels               ? json_array_size(model->labels)
                                         : (size_t)model->config.vocabulary;
}

static Tensor run_head(const Model *model, Scope scope, States states) {
    scope.in_head = true;
    scope.keys = states.keys;
    return model->config.family->heads[model->head](scope, &model->config, states,
                                                    (int64_t)count_outputs(model));
}

States model_states(const Model *model, Scope scope, ModelInputs inputs) {
    return run_body(model, parameters_bind(&model->parameters, scope), inputs);
}

Tensor model_logits(const Model *model, Scope scope, States states) {
    return run_head(model, parameters_bind(&model->parameters, scope), states);
}

int64_t model_vector_width(const Model *model) {
    return model->config.hidden;
}

/* Each chunk reads all of the head's matrix and adds to its gradient, which few targets do not
 * repay. */
int64_t model_head_chunk(const Model *model, size_t targets) {
    enum { MOST_LOGITS = 1 << 26, FEWEST_TARGETS = 512, TILE = 8 };
    size_t fitting = MOST_LOGITS / (count_outputs(model) + 1);
    size_t chunks = divide_up(targets, fitting > FEWEST_TARGETS ? fitting : FEWEST_TARGETS);
    return chunks > 1 && model->head != HEAD_SPAN
               ? (int64_t)(TILE * divide_up(targets, chunks * TILE))
               : 0;
}

static const Generation *generation_of(const Model *model) {
    const Family *family = model->config.family;
    return family->form == FORM_DECODER ? &DECODER_GENERATION : &ENCODER_DECODER_GENERATION;
}

size_t model_cache_count(const Model *model) {
    return generation_of(model)->cache_count(&model->config);
}

Dims model_cache_dims(const Model *model, CacheSize size, AttentionKind kind) {
    return generation_of(model)->cache_dims(&model->config, size, kind);
}

void model_prefill(const Model *model, Scope scope, CacheSize size, NewSources inputs,
                   Tensor *sources) {
    generation_of(model)->prefill(parameters_bind(&model->parameters, scope), &model->config, size,
                                  inputs, sources);
}

Tensor model_advance(const Model *model, Scope scope, CacheSize size, NextTokens next,
                     const Tensor *sources, Tensor *past) {
    return generation_of(model)->advance(parameters_bind(&model->parameters, scope), &model->config,
                                         size, next, sources, past);
}

Cost model_cost(const Model *model, MicroStep step) {
    const ModelConfig *config = &model->config;
    double outputs = (double)count_outputs(model);
    int64_t chunk = model_head_chunk(model, step.targets);
    double logits = outputs * (chunk > 0 ? (double)chunk : (double)step.targets);
    double width = (double)(model->labels ? config->hidden : config->embedding_size);
    bool trains_outputs = false;
    bool trains_below = false;
    for (size_t i = 0; i < parameters_count(&model->parameters); i++) {
        const Parameter *parameter = parameters_at(&model->parameters, i);
        bool gives_outputs = parameter->in_head && !parameter->is_factor &&
                             parameter->dims.at[0] == (int64_t)outputs;
        trains_outputs |= !parameter->frozen && (gives_outputs || parameter->is_tied);
        trains_below |= !parameter->frozen && !gives_outputs;
    }
    Cost head = {.flops = 2 * (1 + trains_outputs + trains_below) * (double)step.targets * outputs *
                          width,
                 .has_loops = chunk > 0,
                 .activation_bytes = logits * (double)(sizeof(float) + dtype_size(step.compute))};
    return cost_add(cost_with_frozen(config->family->cost(config, step), &model->parameters, step),
                    head);
}

static bool collect_parameters(Model *model, Error *error) {
    parameters_free(&model->parameters);
    Graph *graph = graph_new(1, error);
    if (!graph) {
        return false;
    }
    /* One token through the formulas names every parameter. */
    Tensor token = graph_input(graph, (Shape){DTYPE_I32, DIMS(1, 1)});
    RowPlaces row = {token, token, tensor_convert(token, DTYPE_U32)};
    ModelInputs inputs = {token, token, row, tensor_reshape(token, DIMS(1)), token, row, {0}};
    Scope scope = parameters_collect(&model->parameters, graph);
    run_head(model, scope, run_body(model, scope, inputs));
    parameters_find_depths(&model->parameters, model->config.family->layer_lists(&model->config));
    bool ok = graph_check(graph, error);
    graph_free(graph);
    return ok;
}

bool model_attach_head(Model *model, HeadKind head, json_t *labels, Error *error) {
    model->head = head;
    model->labels = json_incref(labels);
    return collect_parameters(model, error);
}

bool model_tie_head(Model *model, bool ties, Error *error) {
    model->config.ties_decoder = ties;
    return collect_parameters(model, error);
}

bool model_forget_start(Model *model, Error *error) {
    adapter_close(model->adapter);
    model->adapter = NULL;
    return collect_parameters(model, error);
}

const char *model_weights_file(const Model *model) {
    return model->adapter ? ADAPTER_FILE : MODEL_FILE;
}

const char *model_saved_name(const Model *model, const char *name) {
    return model->head == HEAD_EMBEDDING ? strchr(name, '.') + 1 : name;
}

const char *model_label(const Model *model, size_t id) {
    return json_string_value(json_array_get(model->labels, id));
}

void model_hash(const Model *model, Hash *hash) {
    const ModelConfig *config = &model->config;
    const double reals[] = {config->norm_epsilon, config->dropout, config->attention_dropout,
                            config->token_dropout, config->sequence_dropout};
    const int64_t integers[] = {config->heads, config->pad_token, config->ties_decoder};
    hash_add(hash, reals, sizeof reals);
    hash_add(hash, integers, sizeof integers);
    config->family->hash_config(config, hash);
    hash_add_text(hash, config->family->model_type);
    hash_add_text(hash, activation_name(config->activation));
    hash_add_text(hash, model->problem_type);
    if (pools_mean(model)) {
        hash_add_text(hash, pooling_name(config));
    }
    if (model->head == HEAD_EMBEDDING) {
        hash_add(hash, (int64_t[]){model->sentence.pooling, model->sentence.kept_width},
                 2 * sizeof(int64_t));
    }
    if (model->head == HEAD_SPAN) {
        hash_add(hash, &config->span_dropout, sizeof(double));
    }
    for (size_t i = 0; i < json_array_size(model->labels); i++) {
        hash_add_text(hash, model_label(model, i));
    }
    for (size_t i = 0; i < json_array_size(model->class_rows); i++) {
        hash_add(hash, &(json_int_t){json_integer_value(json_array_get(model->class_rows, i))},
                 sizeof(json_int_t));
    }
    for (size_t i = 0; i < parameters_count(&model->parameters); i++) { /* and so all sizes */
        const Parameter *parameter = parameters_at(&model->parameters, i);
        hash_add_text(hash, parameter->name);
        hash_add(hash, parameter->dims.at, (size_t)parameter->dims.rank * sizeof(int64_t));
        if (parameter->in_adapter) {
            LowRank lora = model->parameters.low_rank;
            hash_add(hash, (double[]){lora.scale, lora.dropout}, 2 * sizeof(double));
        }
    }
}

static bool put_labels(json_t *json, json_t *labels) {
    json_t *id2label = json_object();
    json_t *label2id = json_object();
    int failures = 0;
    size_t id = 0;
    json_t *name = NULL;
    json_array_foreach (labels, id, name) {
        failures += json_object_set(id2label, decimal(id).text, name) != 0;
        failures += json_object_set_new(label2id, json_string_value(name),
                                        json_integer((json_int_t)id)) != 0;
    }
    return json_object_update_new(
               json, json_pack("{s:o, s:o}", "id2label", id2label, "label2id", label2id)) == 0 &&
           failures == 0;
}

bool model_save_config(const Model *model, bool merged, const char *folder, Error *error) {
    static const char *const OUTDATED[] = {
        "_name_or_path", "_num_labels", "num_labels", "id2label",      "label2id",
        "problem_type",  "auto_map",    POOLING_KEY,  BASE_DIGEST_KEY, BASE_HEAD_DIGEST_KEY};
    const Adapter *adapter = merged ? NULL : model->adapter;
    const Family *family = model->config.family;
    json_t *json = json_copy(model->json);
    for (size_t i = 0; i < COUNT_OF(OUTDATED); i++) {
        json_object_del(json, OUTDATED[i]);
    }
    /* Transformers 4 reads torch_dtype, and 5 reads dtype. An adapter keeps its base's. */
    const char *type = adapter ? NULL : "float32";
    json_t *changes = json_pack("{s:[s], s:I, s:s*, s:s*, s:s*, s:I, s:i}", "architectures",
                                family_class_name(family, model->head).text, "vocab_size",
                                (json_int_t)model->config.vocabulary, "problem_type",
                                model->problem_type, "dtype", type, "torch_dtype", type, LENGTH_KEY,
                                (json_int_t)model->trained_length, FORMAT_KEY, FORMAT_VERSION);
    bool failed =
        json_object_update_new(json, changes) != 0 ||
        ((family->pooling_key || pools_mean(model)) &&
         json_object_set_new(json, pooling_key(family),
                             json_string(pooling_name(&model->config))) != 0) ||
        (model->labels && !put_labels(json, model->labels)) ||
        (adapter &&
         json_object_update_new(json, json_pack("{s:s, s:s}", BASE_DIGEST_KEY,
                                                adapter->base_digest.hex, BASE_HEAD_DIGEST_KEY,
                                                adapter->base_head_digest.hex)) != 0) ||
        (family->complete_saved_config && !family->complete_saved_config(&model->config, json));
    Path path;
    bool ok = failed ? FAIL_MEMORY(error)
                     : path_format(&path, error, "%s/%s", folder,
                                   adapter ? ADAPTED_CONFIG : "config.json") &&
                           json_write(path.text, json, JSON_INDENT(2) | JSON_SHORT_REALS, error);
    json_decref(json);
    ok = ok && (model->head != HEAD_EMBEDDING ||
                sentence_config_save(&model->sentence, model_vector_width(model),
                                     model->trained_length, folder, error));
    return ok && (!adapter || adapter_save_config(adapter, family, model->head, folder, error));
}
