#include "model/config.h"

#include <inttypes.h>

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

const char *config_name(ConfigReader *reader, const char *key, const char *otherwise) {
    const json_t *value = config_value(reader, key);
    if (value && !json_is_string(value)) {
        reader->ok = FAIL_INPUT(reader->error, "%s must be a string", key);
    }
    return json_is_string(value) ? json_string_value(value) : otherwise;
}
