#include "model/lora.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/strings.h"

/* The first pair that a model has. They are PEFT's and, where it has none, the like of them. */
static const char *const DEFAULT_TARGETS[][2] = {
    {"query", "value"}, {"query_proj", "value_proj"}, {"q_proj", "v_proj"},
    {"q", "v"},         {"q_lin", "v_lin"},           {"Wqkv"},
    {"c_attn"}};

/* PEFT trains these whole in any model with labels or spans, whatever the config lists. */
static const char *const LABEL_MODULES[] = {"classifier", "pre_classifier", "score", "qa_outputs"};

typedef struct {
    char text[2 * sizeof(Scope){0}.path];
} Name;

static Name module_of(const Parameter *parameter) {
    const char *dot = strrchr(parameter->name, '.');
    Name module;
    snprintf(module.text, sizeof module.text, "%.*s", dot ? (int)(dot - parameter->name) : 0,
             parameter->name);
    return module;
}

static Name name_within(Name module, const char *name) {
    size_t used = strlen(module.text);
    snprintf(module.text + used, sizeof module.text - used, ".%s", name);
    return module;
}

/* Whether `parts` are whole parts of the dotted name; its last ones, if `at_end`. */
static bool has_parts(const char *name, const char *parts, bool at_end) {
    size_t size = strlen(parts);
    for (const char *at = strstr(name, parts); size > 0 && at; at = strstr(at + 1, parts)) {
        if ((at == name || at[-1] == '.') && (!at[size] || (!at_end && at[size] == '.'))) {
            return true;
        }
    }
    return false;
}

static bool is_listed(const json_t *list, const Parameter *parameter, bool at_end) {
    bool found = false;
    for (size_t i = 0; !found && i < json_array_size(list); i++) {
        found = has_parts(module_of(parameter).text, json_string_at(list, i), at_end);
    }
    return found;
}

static const char *label_module_of(const Model *model, const Parameter *parameter) {
    bool classifies = model->labels || model->head == HEAD_SPAN;
    for (size_t i = 0; classifies && i < COUNT_OF(LABEL_MODULES); i++) {
        if (has_parts(parameter->name, LABEL_MODULES[i], false)) {
            return LABEL_MODULES[i];
        }
    }
    return NULL;
}

const StoredTensor *lora_find_stored(const Model *model, const char *name) {
    const Weights *weights = model->adapter ? model->adapter->weights : NULL;
    return weights ? model->config.family->find_stored(&model->config, weights, name) : NULL;
}

static bool is_module_with_weight(const Parameters *parameters, const Parameter *parameter) {
    Name weight = name_within(module_of(parameter), "weight");
    bool found = false;
    for (size_t i = 0; !found && i < parameters_count(parameters); i++) {
        found = string_equal(parameters_at(parameters, i)->name, weight.text);
    }
    return found;
}

/* PEFT copies each module that is listed, which would untie a tied one. A tensor that is not listed
 * it loads in place. */
static void list_if_new(Model *model, const Parameter *parameter, json_t *list) {
    const char *label_module = label_module_of(model, parameter);
    if (!is_listed(list, parameter, false) && !parameter->is_tied &&
        is_module_with_weight(&model->parameters, parameter)) {
        json_array_append_new(
            list, json_string(label_module ? label_module
                                           : model_saved_name(model, module_of(parameter).text)));
    }
}

static void choose_saved(Model *model, const Weights *base) {
    const ModelConfig *config = &model->config;
    Parameters *parameters = &model->parameters;
    json_t *list = json_array();
    for (size_t i = 0; i < parameters_count(parameters); i++) {
        Parameter *parameter = parameters_edit(parameters, i);
        if (parameter->kind == PARAMETER_BUFFER) {
            continue;
        }
        const StoredTensor *stored =
            base ? config->family->find_stored(config, base, parameter->name) : NULL;
        parameter->in_adapter = label_module_of(model, parameter) ||
                                is_listed(model->adapter->saved, parameter, false) ||
                                lora_find_stored(model, parameter->name) ||
                                (base && !(stored && dims_equal(stored->dims, parameter->dims)));
        if (parameter->in_adapter) {
            list_if_new(model, parameter, list);
        }
    }
    for (size_t i = 0; i < parameters_count(parameters); i++) { /* a module is saved whole */
        Parameter *parameter = parameters_edit(parameters, i);
        parameter->in_adapter |= is_listed(list, parameter, false);
        parameter->frozen = !parameter->in_adapter;
    }
    json_decref(model->adapter->saved);
    model->adapter->saved = list;
}

static bool can_adapt(const Parameter *parameter) {
    return parameter->is_linear && !parameter->in_adapter;
}

static bool is_target(const Model *model, const char *name) {
    bool found = false;
    for (size_t i = 0; !found && i < parameters_count(&model->parameters); i++) {
        const Parameter *parameter = parameters_at(&model->parameters, i);
        found = can_adapt(parameter) && has_parts(module_of(parameter).text, name, true);
    }
    return found;
}

static bool fail_for_target(const Model *model, const char *name, Error *error) {
    json_t *seen = json_object();
    Bytes names = {0};
    for (size_t i = 0; i < parameters_count(&model->parameters); i++) {
        const Parameter *parameter = parameters_at(&model->parameters, i);
        Name module = module_of(parameter);
        const char *last = strrchr(module.text, '.') ? strrchr(module.text, '.') + 1 : module.text;
        if (can_adapt(parameter) && !json_object_get(seen, last)) {
            json_object_set_new(seen, last, json_true());
            bytes_printf(&names, "%s, ", last);
        }
    }
    error_set(error, ERROR_INPUT,
              "--lora_target_modules \"%.100s\" matches no linear layer that %s can adapt; use "
              "%sor " ALL_LINEAR,
              name, model->config.family->name, bytes_text(&names));
    bytes_free(&names);
    json_decref(seen);
    return false;
}

static bool check_saved_names(const Model *model, Error *error) {
    const Parameters *parameters = &model->parameters;
    for (size_t i = 0; i < json_array_size(model->adapter->saved); i++) {
        const char *name = json_string_at(model->adapter->saved, i);
        bool found = false;
        for (size_t j = 0; !found && j < parameters_count(parameters); j++) {
            found = has_parts(module_of(parameters_at(parameters, j)).text, name, false);
        }
        if (!found) {
            return FAIL_INPUT(
                error,
                "--lora_modules_to_save \"%.100s\" matches no module with weights of its own; "
                "use parts of names like %s",
                name, module_of(parameters_at(parameters, 0)).text);
        }
    }
    return true;
}

static bool target_by_flags(Model *model, Error *error) {
    Adapter *adapter = model->adapter;
    for (size_t i = 0; !adapter->targets && i < COUNT_OF(DEFAULT_TARGETS); i++) {
        if (is_target(model, DEFAULT_TARGETS[i][0])) {
            adapter->targets = json_pack("[s, s*]", DEFAULT_TARGETS[i][0], DEFAULT_TARGETS[i][1]);
        }
    }
    if (!adapter->targets) {
        return fail_for_target(model, "", error);
    }
    bool takes_all = false;
    for (size_t i = 0; i < json_array_size(adapter->targets); i++) {
        const char *name = json_string_at(adapter->targets, i);
        takes_all |= string_equal(name, ALL_LINEAR);
        if (!string_equal(name, ALL_LINEAR) && !is_target(model, name)) {
            return fail_for_target(model, name, error);
        }
    }
    for (size_t i = 0; i < parameters_count(&model->parameters); i++) {
        Parameter *parameter = parameters_edit(&model->parameters, i);
        bool gives_tokens = parameter->in_head && parameter->dims.at[0] == model->config.vocabulary;
        parameter->is_adapted =
            can_adapt(parameter) &&
            ((takes_all && !gives_tokens) || is_listed(adapter->targets, parameter, true));
    }
    return true;
}

#define OTHER_BASE "%s is an adapter for another base than %s: "

/* The tensors tell, however the config chose them. A plain list must agree with them. */
static bool target_by_tensors(Model *model, Error *error) {
    const Adapter *adapter = model->adapter;
    ConfigReader reader = {adapter->config, error, true};
    bool lists_all =
        !config_value(&reader, "layers_to_transform") && !config_value(&reader, "exclude_modules");
    for (size_t i = 0; i < parameters_count(&model->parameters); i++) {
        Parameter *parameter = parameters_edit(&model->parameters, i);
        Name module = module_of(parameter);
        parameter->is_adapted =
            can_adapt(parameter) && lora_find_stored(model, name_within(module, LORA_A).text);
        if (lists_all && can_adapt(parameter) && !parameter->in_head && !parameter->is_adapted &&
            is_listed(adapter->targets, parameter, true)) {
            return FAIL_INPUT(error, OTHER_BASE "it has nothing for %s", adapter->name.text,
                              adapter->base.text, module.text);
        }
    }
    return true;
}

/* Whole names, unless the list that there is means just the adapted modules. */
static void settle_targets(Model *model) {
    Adapter *adapter = model->adapter;
    json_t *whole = json_array();
    bool is_exact = adapter->targets != NULL;
    for (size_t i = 0; i < parameters_count(&model->parameters); i++) {
        const Parameter *parameter = parameters_at(&model->parameters, i);
        is_exact &= !can_adapt(parameter) ||
                    parameter->is_adapted == is_listed(adapter->targets, parameter, true);
        if (parameter->is_adapted) {
            adapter->is_transposed |= parameter->is_transposed;
            json_array_append_new(whole,
                                  json_string(model_saved_name(model, module_of(parameter).text)));
        }
    }
    json_decref(is_exact ? whole : adapter->targets);
    adapter->targets = is_exact ? adapter->targets : whole;
}

/* Of a linear layer: [outputs, inputs], however its weight lies. */
static Dims sizes_of(const Parameter *weight) {
    return weight->is_transposed ? DIMS(weight->dims.at[1], weight->dims.at[0]) : weight->dims;
}

static bool add_factors(Model *model, Error *error) {
    const Adapter *adapter = model->adapter;
    double rank = (double)adapter->rank;
    Parameters all = {
        .low_rank = {adapter->rank,
                     adapter->alpha / (adapter->is_rank_stabilised ? sqrt(rank) : rank),
                     adapter->dropout}};
    bool ok = adapter->targets && adapter->saved;
    for (size_t i = 0; ok && i < parameters_count(&model->parameters); i++) {
        Parameter weight = *parameters_at(&model->parameters, i);
        for (int is_b = 0; ok && weight.is_adapted && is_b < 2; is_b++) {
            Name name = name_within(module_of(&weight), is_b ? LORA_B : LORA_A);
            Dims dims = sizes_of(&weight);
            dims.at[is_b] = adapter->rank;
            ok = parameters_add(&all,
                                (Parameter){name.text, dims, PARAMETER_MATRIX, weight.in_head,
                                            .is_factor = true, .in_adapter = true,
                                            .in_layer = weight.in_layer, .depth = weight.depth});
        }
        ok = ok && parameters_add(&all, weight);
    }
    parameters_free(&model->parameters);
    model->parameters = all;
    return ok || FAIL_MEMORY(error);
}

static bool is_in_a_layer(const Model *model, const char *name) {
    LayerLists lists = model->config.family->layer_lists(&model->config);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(lists.at) && lists.at[i].module; i++) {
        found |= has_parts(name, lists.at[i].module, false);
    }
    return found;
}

/* Only the head of another task may stay unused. */
static bool check_tensors(Model *model, Error *error) {
    Adapter *adapter = model->adapter;
    json_t *used = json_object();
    bool ok = true;
    for (size_t i = 0; ok && i < parameters_count(&model->parameters); i++) {
        const Parameter *parameter = parameters_at(&model->parameters, i);
        const StoredTensor *stored = lora_find_stored(model, parameter->name);
        if (parameter->is_factor && !(stored && dims_equal(stored->dims, parameter->dims))) {
            ok = FAIL_INPUT(error, OTHER_BASE "%s is %s instead of %s", adapter->name.text,
                            adapter->base.text, parameter->name,
                            stored ? dims_text(stored->dims).text : "missing",
                            dims_text(parameter->dims).text);
        } else if (stored) {
            json_object_set_new(used, stored->name, json_true());
        }
    }
    for (size_t i = 0; ok && i < weights_count(adapter->weights); i++) {
        const char *name = weights_at(adapter->weights, i)->name;
        bool is_of_head = !is_in_a_layer(model, name) && !strstr(name, "lora_embedding");
        bool is_used = json_object_get(used, name) != NULL;
        adapter->unused_tensor = is_used ? adapter->unused_tensor : name;
        ok = is_used || (is_of_head && adapter_head(adapter) != model->head) ||
             FAIL_INPUT(
                 error,
                 "%s holds %.200s, for which %s has no linear layer or weight of its own; it "
                 "is an adapter for another base, or one to merge with PEFT's merge_and_unload()",
                 adapter->name.text, name, adapter->base.text);
    }
    json_decref(used);
    return ok;
}

/* PEFT gives a listed module its own copy, so that the table and the head then differ. */
static bool check_ties(const Model *model, Error *error) {
    for (size_t i = 0; i < parameters_count(&model->parameters); i++) {
        const Parameter *parameter = parameters_at(&model->parameters, i);
        const StoredTensor *stored =
            parameter->is_tied ? lora_find_stored(model, parameter->name) : NULL;
        if (stored && is_listed(model->adapter->saved, &(Parameter){.name = stored->name}, false)) {
            return FAIL_INPUT(error,
                              "%s has its own copy of %s, which %s ties to another module; merge "
                              "it with PEFT's merge_and_unload(), and give that model",
                              model->adapter->name.text, stored->name, model->adapter->base.text);
        }
    }
    return true;
}

bool lora_attach(Model *model, const Weights *base, Error *error) {
    if (!model->adapter) {
        return true;
    }
    bool is_stored = model->adapter->weights != NULL;
    if (!(is_stored ? check_ties : check_saved_names)(model, error)) {
        return false;
    }
    choose_saved(model, base);
    if (!(is_stored ? target_by_tensors : target_by_flags)(model, error)) {
        return false;
    }
    settle_targets(model);
    return add_factors(model, error) && (!is_stored || check_tensors(model, error));
}

/* The rows of the layer that gives the classes, or 0. */
static int64_t count_labels(const Weights *weights) {
    static const char *const LAST[] = {"classifier.weight", "classifier.out_proj.weight",
                                       "score.weight"};
    for (size_t i = 0; i < COUNT_OF(LAST); i++) {
        const StoredTensor *stored = weights_find(weights, LAST[i]);
        if (stored && stored->dims.at[0] <= MAX_LABELS) {
            return stored->dims.at[0];
        }
    }
    return 0;
}

bool lora_describe_head(Model *model, Error *error) {
    HeadKind head = adapter_head(model->adapter);
    bool ok = head == HEAD_KINDS ||
              json_object_set_new(
                  model->json, "architectures",
                  json_pack("[s]", family_class_name(model->config.family, head).text)) == 0;
    int64_t count = count_labels(model->adapter->weights);
    if (count > 0 && (size_t)count != json_array_size(model->stored_labels)) {
        json_array_clear(model->stored_labels);
        for (int64_t id = 0; ok && id < count; id++) {
            ok =
                json_array_append_new(model->stored_labels, json_sprintf("LABEL_%d", (int)id)) == 0;
        }
    }
    return ok || FAIL_MEMORY(error);
}

void lora_initialise(const Parameter *factor, uint64_t seed, float *values) {
    uint64_t key = random_named(random_bits(seed, RANDOM_WEIGHTS), factor->name);
    double bound = 1 / sqrt((double)factor->dims.at[1]);
    bool is_a = string_ends_with(factor->name, LORA_A);
    for (size_t i = 0; i < dims_product(factor->dims); i++) {
        values[i] = is_a ? (float)((2 * random_uniform(key, i) - 1) * bound) : 0;
    }
}

static void add_product(const Parameter *parameter, LowRank lora, const float *a, const float *b,
                        float *weight) {
    enum { RUN = 256 }; /* summed apart from the weight, which is then rounded once */
    size_t rank = (size_t)lora.rank;
    size_t inputs = (size_t)sizes_of(parameter).at[1];
    size_t outputs = (size_t)sizes_of(parameter).at[0];
    size_t step = parameter->is_transposed ? outputs : 1; /* from one input to the next */
    for (size_t output = 0; output < outputs; output++) {
        float *row = weight + (parameter->is_transposed ? output : output * inputs);
        for (size_t first = 0; first < inputs; first += RUN) {
            size_t count = smaller(RUN, inputs - first);
            float sums[RUN] = {0};
            for (size_t k = 0; k < rank; k++) {
                for (size_t i = 0; i < count; i++) {
                    sums[i] += b[output * rank + k] * a[k * inputs + first + i];
                }
            }
            for (size_t i = 0; i < count; i++) {
                row[(first + i) * step] += (float)lora.scale * sums[i];
            }
        }
    }
}

bool lora_read_merged(const Parameters *parameters, size_t index, ParameterReader reader,
                      float *values, Error *error) {
    const Parameter *parameter = parameters_at(parameters, index);
    bool ok = reader.read(reader.context, index, values, error);
    if (!ok || !parameter->is_adapted) {
        return ok;
    }
    float *a = calloc(dims_product(parameters_at(parameters, index - 2)->dims), sizeof *a);
    float *b = calloc(dims_product(parameters_at(parameters, index - 1)->dims), sizeof *b);
    ok = ((a && b) || FAIL_MEMORY(error)) && reader.read(reader.context, index - 2, a, error) &&
         reader.read(reader.context, index - 1, b, error);
    if (ok) {
        add_product(parameter, parameters->low_rank, a, b, values);
    }
    free(a);
    free(b);
    return ok;
}
