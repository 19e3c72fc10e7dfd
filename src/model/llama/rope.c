#include "model/llama/rope.h"

#include "base/strings.h"

static const char NEWER_KEY[] = "rope_parameters";
static const char SCALING_KEY[] = "rope_scaling";
static const char THETA_KEY[] = "rope_theta";
static const char LOCAL_THETA_KEY[] = "rope_local_base_freq";
static const char LENGTH_KEY[] = "original_max_position_embeddings";

static void refuse_partial(ConfigReader *reader) {
    config_refuse(reader, "partial_rotary_factor",
                  config_positive(reader, "partial_rotary_factor", 1) != 1);
}

static double read_required(ConfigReader *reader, const char *type, const char *key) {
    if (reader->ok && !config_value(reader, key)) {
        reader->ok = FAIL_INPUT(reader->error, "the RoPE type %s needs a %s", type, key);
    }
    return config_positive(reader, key, 1);
}

/* `object` may be NULL. */
static Rotary read_rotary(ConfigReader *outer, const json_t *object, double theta, int64_t length) {
    ConfigReader reader = {object, outer->error, outer->ok};
    refuse_partial(&reader);
    config_refuse(&reader, NEWER_KEY,
                  config_value(&reader, LAYER_TYPES[false]) ||
                      config_value(&reader, LAYER_TYPES[true]));
    Rotary rotary = {.theta = config_positive(&reader, THETA_KEY, theta)};
    const char *type = config_name(&reader, "rope_type", config_name(&reader, "type", "default"));
    if (string_equal(type, "linear")) {
        rotary.factor = read_required(&reader, type, "factor");
    } else if (string_equal(type, "llama3")) {
        rotary.factor = read_required(&reader, type, "factor");
        rotary.low_turns = read_required(&reader, type, "low_freq_factor");
        rotary.high_turns = read_required(&reader, type, "high_freq_factor");
        rotary.original_length = (double)config_count(&reader, LENGTH_KEY, length, 1, MAX_ROWS);
        config_refuse(&reader, "high_freq_factor", rotary.high_turns < rotary.low_turns);
    } else if (reader.ok && !string_equal(type, "default")) {
        reader.ok = FAIL_INPUT(
            reader.error,
            "the RoPE type \"%.80s\" is not supported; default, linear and llama3 are", type);
    }
    outer->ok = reader.ok;
    return rotary;
}

/* NULL if it is absent or empty. */
static const json_t *read_object(ConfigReader *reader, const char *key) {
    const json_t *value = config_value(reader, key);
    if (value && !json_is_object(value)) {
        reader->ok = FAIL_INPUT(reader->error, "%s must be an object", key);
    }
    return json_object_size(value) > 0 ? value : NULL;
}

void llama_read_rope(ConfigReader *reader, ModelConfig *config) {
    const LlamaVariant *variant = llama_variant(config);
    Rotary *rotaries = ((LlamaConfig *)config->own)->rotaries;
    int64_t length = config->usual_length;
    refuse_partial(reader);
    config_refuse(reader, "rope_interleaved", config_flag(reader, "rope_interleaved", false));
    const json_t *scaling = read_object(reader, SCALING_KEY);
    const json_t *newer = read_object(reader, NEWER_KEY);
    double theta = config_positive(reader, THETA_KEY, variant->defaults.theta);
    if (!variant->has_local_rotary) {
        rotaries[false] = rotaries[true] =
            read_rotary(reader, scaling ? scaling : newer, theta, length);
        return;
    }
    config_refuse(reader, NEWER_KEY,
                  json_object_get(newer, "rope_type") || json_object_get(newer, THETA_KEY));
    Rotary global = read_rotary(reader, json_object_get(newer, LAYER_TYPES[false]), theta, length);
    rotaries[false] = scaling ? read_rotary(reader, scaling, global.theta, length) : global;
    rotaries[true] = read_rotary(reader, json_object_get(newer, LAYER_TYPES[true]),
                                 config_positive(reader, LOCAL_THETA_KEY, 1e4), length);
}

static json_t *describe_scaling(Rotary rotary) {
    if (rotary.original_length > 0) {
        return json_pack("{s:s, s:f, s:f, s:f, s:I}", "rope_type", "llama3", "factor",
                         rotary.factor, "low_freq_factor", rotary.low_turns, "high_freq_factor",
                         rotary.high_turns, LENGTH_KEY, (json_int_t)rotary.original_length);
    }
    return rotary.factor > 0
               ? json_pack("{s:s, s:f}", "rope_type", "linear", "factor", rotary.factor)
               : json_pack("{s:s}", "rope_type", "default");
}

static json_t *describe(Rotary rotary) {
    json_t *json = describe_scaling(rotary);
    if (json_object_set_new(json, THETA_KEY, json_real(rotary.theta)) != 0) {
        json_decref(json);
        return NULL;
    }
    return json;
}

bool llama_write_rope(const ModelConfig *config, json_t *json) {
    Rotary global = llama_config(config)->rotaries[false];
    Rotary local = llama_config(config)->rotaries[true];
    bool has_local = llama_variant(config)->has_local_rotary;
    json_t *newer = has_local ? json_pack("{s:o, s:o}", LAYER_TYPES[false], describe(global),
                                          LAYER_TYPES[true], describe(local))
                              : describe(global);
    json_object_del(json, SCALING_KEY);
    json_t *keys = json_pack("{s:o, s:f, s:o*, s:o*}", NEWER_KEY, newer, THETA_KEY, global.theta,
                             SCALING_KEY, global.factor > 0 ? describe_scaling(global) : NULL,
                             LOCAL_THETA_KEY, has_local ? json_real(local.theta) : NULL);
    return json_object_update_new(json, keys) == 0;
}
