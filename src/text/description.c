#include "text/description.h"

#include "base/strings.h"

bool description_is_set(const json_t *value) {
    return value && !json_is_null(value);
}

bool description_is_id(const json_t *value) {
    return json_is_integer(value) && json_integer_value(value) >= 0 &&
           json_integer_value(value) < TOKEN_ID_LIMIT;
}

Text description_text(const json_t *value) {
    return (Text){json_is_string(value) ? json_string_value(value) : "", json_string_length(value)};
}

bool description_has_type(const json_t *step, const char *type) {
    return string_equal(description_text(json_object_get(step, "type")).data, type);
}

bool description_refuse(const json_t *step, const char *role, const char *supported, Error *error) {
    Text type = description_text(json_object_get(step, "type"));
    return FAIL_INPUT(error, "the %s '%.80s' is not supported; use a tokenizer with %s", role,
                      type.size ? type.data : "none", supported);
}

bool description_check_ids(json_t *ids, int32_t *size, Error *error) {
    if (!json_is_object(ids)) {
        return FAIL_DAMAGED(error, "expected an object that maps tokens to ids");
    }
    *size = 0;
    const char *token;
    json_t *id;
    json_object_foreach (ids, token, id) {
        if (!description_is_id(id)) {
            return FAIL_INPUT(error,
                              "the id of '%.80s' is not a whole number from 0 to %d" ADVICE_DAMAGED,
                              token, TOKEN_ID_LIMIT - 1);
        }
        if (json_integer_value(id) >= *size) {
            *size = (int32_t)json_integer_value(id) + 1;
        }
    }
    return true;
}
