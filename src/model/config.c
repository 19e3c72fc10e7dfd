#include "model/config.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/bytes.h"
#include "base/strings.h"

const json_t *config_value(const ConfigReader *reader, const char *key) {
    const json_t *value = key && reader->ok ? json_object_get(reader->json, key) : NULL;
    return json_is_null(value) ? NULL : value;
}

int64_t config_count(ConfigReader *reader, const char *key, int64_t otherwise, int64_t least,
                     int64_t most) {
    const json_t *value = config_value(reader, key);
    int64_t count = json_integer_value(value);
    if (value && (!json_is_integer(value) || count < least || count > most)) {
        reader->ok =
            FAIL_INPUT(reader->error, "%s must be a whole number from %" PRId64 " to %" PRId64, key,
                       least, most);
    }
    return value && reader->ok ? count : otherwise;
}

double config_fraction(ConfigReader *reader, const char *key, double otherwise) {
    const json_t *value = config_value(reader, key);
    double number = json_number_value(value);
    if (value && (!json_is_number(value) || number < 0 || number >= 1)) {
        reader->ok = FAIL_INPUT(reader->error, "%s must be at least 0 and below 1", key);
    }
    return value ? number : otherwise;
}

double config_positive(ConfigReader *reader, const char *key, double otherwise) {
    const json_t *value = config_value(reader, key);
    if (value && json_number_value(value) <= 0) {
        reader->ok = FAIL_INPUT(reader->error, "%s must be a number above 0", key);
    }
    return value ? json_number_value(value) : otherwise;
}

bool config_flag(ConfigReader *reader, const char *key, bool otherwise) {
    const json_t *value = config_value(reader, key);
    if (value && !json_is_boolean(value)) {
        reader->ok = FAIL_INPUT(reader->error, "%s must be true or false", key);
    }
    return value ? json_is_true(value) : otherwise;
}

const char *config_name(ConfigReader *reader, const char *key, const char *otherwise) {
    const json_t *value = config_value(reader, key);
    if (value && !json_is_string(value)) {
        reader->ok = FAIL_INPUT(reader->error, "%s must be a string", key);
    }
    return json_is_string(value) ? json_string_value(value) : otherwise;
}

int64_t config_token(ConfigReader *reader, const char *key, int64_t otherwise, int64_t vocabulary) {
    const json_t *value = json_object_get(reader->json, key);
    const json_t *first = json_is_array(value) ? json_array_get(value, 0) : value;
    if (reader->ok && first && !json_is_null(first) && !json_is_integer(first)) {
        reader->ok = FAIL_INPUT(reader->error, "%s must be a whole number", key);
    }
    int64_t id = json_is_integer(first) ? json_integer_value(first) : value ? -1 : otherwise;
    return id >= 0 && id < vocabulary ? id : -1;
}

Activation config_activation(ConfigReader *reader, const char *key, const char *otherwise) {
    const char *name = config_name(reader, key, otherwise);
    Activation activation = activation_named(name);
    if (reader->ok && !activation) {
        reader->ok = FAIL_INPUT(
            reader->error,
            "the activation \"%s\" is not supported; gelu, gelu_new, relu and silu are", name);
    }
    return activation;
}

void config_refuse(ConfigReader *reader, const char *key, bool is_unsupported) {
    if (reader->ok && is_unsupported) {
        reader->ok = FAIL_INPUT(reader->error,
                                "this setting of %s is not supported; use a standard model", key);
    }
}

bool config_refuse_variants(ConfigReader *reader) {
    config_refuse(reader, "is_decoder", json_is_true(config_value(reader, "is_decoder")));
    config_refuse(reader, "pruned_heads",
                  json_object_size(config_value(reader, "pruned_heads")) > 0);
    return reader->ok;
}

bool config_add_missing(json_t *json, const ConfigSetting *settings, size_t count) {
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        ok &= json_object_get(json, settings[i].key) ||
              json_object_set(json, settings[i].key, settings[i].value) == 0;
        json_decref(settings[i].value);
    }
    return ok;
}

static char *trim(char *text) {
    size_t size = 0;
    text += string_trim(text, &size) - text;
    text[size] = '\0';
    return text;
}

/* Parses `text` as the old value's type. What is no number stays a string, which reading the config
 * then refuses by the key's name. */
static json_t *parse_like(const json_t *old, const char *text) {
    if (json_is_boolean(old)) {
        bool yes =
            strcasecmp(text, "true") == 0 || strcasecmp(text, "yes") == 0 || strcmp(text, "1") == 0;
        bool no =
            strcasecmp(text, "false") == 0 || strcasecmp(text, "no") == 0 || strcmp(text, "0") == 0;
        return yes || no ? json_boolean(yes) : NULL;
    }
    json_t *number = json_is_string(old) ? NULL : json_loads(text, JSON_DECODE_ANY, NULL);
    if (json_is_integer(number) && !json_is_integer(old)) { /* Transformers checks the type */
        json_t *real = json_real(json_number_value(number));
        json_decref(number);
        return real;
    }
    return number ? number : json_string(text);
}

static bool fail_unknown(json_t *config, const char *name, Error *error) {
    Bytes known = {0};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (config, key, value) {
        bytes_printf(&known, "%s%s", known.size ? ", " : "", key);
    }
    error_set(error, ERROR_INPUT, "\"%s\" is not a setting of this model; it has: %s", name,
              bytes_text(&known));
    bytes_free(&known);
    return false;
}

static bool apply_one(json_t *config, json_t *known, char *item, Error *error) {
    char *sign = strchr(item, '=');
    if (!sign) {
        return FAIL_INPUT(error, "\"%s\" is not of the form name=value", item);
    }
    *sign = '\0';
    const char *name = trim(item);
    const json_t *old = json_object_get(known, name);
    if (!old) {
        return fail_unknown(known, name, error);
    }
    if (json_is_object(old) || json_is_array(old)) {
        return FAIL_INPUT(error, "%s is not a single value, so it cannot be changed here", name);
    }
    return json_object_set_new(config, name, parse_like(old, trim(sign + 1))) == 0 ||
           FAIL_INPUT(error, "%s cannot be \"%s\"", name, sign + 1);
}

bool config_override(json_t *config, json_t *known, const char *list, Error *error) {
    char *copy = strdup(list);
    bool ok = copy || FAIL_MEMORY(error);
    char *rest = NULL;
    for (char *item = ok ? strtok_r(copy, ",", &rest) : NULL; ok && item;
         item = strtok_r(NULL, ",", &rest)) {
        ok = apply_one(config, known, item, error);
    }
    free(copy);
    if (!ok) {
        error_prefix(error, "--config_overrides: ");
    }
    return ok;
}
