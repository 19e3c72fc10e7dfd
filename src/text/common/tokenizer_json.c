#include "text/common/tokenizer_json.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

bool tokenizer_json_is_set(const json_t *value) {
    return value && !json_is_null(value);
}

bool tokenizer_json_is_id(const json_t *value) {
    return json_is_integer(value) && json_integer_value(value) >= 0 &&
           json_integer_value(value) < TOKEN_ID_LIMIT;
}

Text tokenizer_json_text(const json_t *value) {
    return (Text){json_is_string(value) ? json_string_value(value) : "", json_string_length(value)};
}

bool tokenizer_json_has_type(const json_t *step, const char *type) {
    return string_equal(tokenizer_json_text(json_object_get(step, "type")).data, type);
}

bool tokenizer_json_refuse(const json_t *step, const char *role, Error *error) {
    Text type = tokenizer_json_text(json_object_get(step, "type"));
    return FAIL_INPUT(error,
                      "the %s '%.80s' is not supported; docs/tokenizers.md lists those that are",
                      role, type.size ? type.data : "none");
}

bool tokenizer_json_check_ids(json_t *ids, int32_t *size, Error *error) {
    if (!json_is_object(ids)) {
        return FAIL_DAMAGED(error, "expected an object that maps tokens to ids");
    }
    *size = 0;
    const char *token;
    json_t *id;
    json_object_foreach (ids, token, id) {
        if (!tokenizer_json_is_id(id)) {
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

bool tokenizer_json_check_off(const json_t *model, const char *key, Error *error) {
    json_t *value = json_object_get(model, key);
    return !tokenizer_json_is_set(value) || json_is_false(value) ||
           (json_is_number(value) && json_number_value(value) == 0) ||
           (json_is_string(value) && json_string_length(value) == 0) ||
           FAIL_INPUT(error, "the model's '%s' is not supported; use a tokenizer without it", key);
}

json_t *tokenizer_json_vocabulary(const json_t *description) {
    return json_object_get(json_object_get(description, "model"), "vocab");
}

bool tokenizer_json_check_vocabulary(json_t *vocabulary, int32_t *size, Error *error) {
    if (!json_is_array(vocabulary)) {
        return tokenizer_json_check_ids(vocabulary, size, error);
    }
    if (json_array_size(vocabulary) > TOKEN_ID_LIMIT) {
        return FAIL_INPUT(error, "the vocabulary is over the limit of %d tokens", TOKEN_ID_LIMIT);
    }
    size_t id;
    json_t *row;
    json_array_foreach (vocabulary, id, row) {
        if (json_array_size(row) != 2 || !json_is_string(json_array_get(row, 0)) ||
            !json_is_number(json_array_get(row, 1))) {
            return FAIL_INPUT(
                error, "id %zu of the vocabulary is not a piece and a score" ADVICE_DAMAGED, id);
        }
    }
    *size = (int32_t)json_array_size(vocabulary);
    return true;
}

json_t *tokenizer_json_ids(json_t *vocabulary, int32_t *size, Error *error) {
    if (!tokenizer_json_check_vocabulary(vocabulary, size, error)) {
        return NULL;
    }
    json_t *ids = json_is_object(vocabulary) ? json_incref(vocabulary) : json_object();
    bool ok = ids;
    for (size_t id = 0; ok && id < json_array_size(vocabulary); id++) {
        Text piece = tokenizer_json_text(json_array_get(json_array_get(vocabulary, id), 0));
        ok = json_object_setn_new_nocheck(ids, piece.data, piece.size,
                                          json_integer((json_int_t)id)) == 0;
    }
    if (!ok) {
        (void)FAIL_MEMORY(error);
        json_decref(ids);
        return NULL;
    }
    return ids;
}

int32_t tokenizer_json_find_id(const json_t *vocabulary, const json_t *token) {
    for (size_t id = json_array_size(vocabulary); id-- > 0;) {
        if (json_equal(json_array_get(json_array_get(vocabulary, id), 0), token)) {
            return (int32_t)id;
        }
    }
    Text key = tokenizer_json_text(token);
    json_t *id = json_is_string(token) ? json_object_getn(vocabulary, key.data, key.size) : NULL;
    return id ? (int32_t)json_integer_value(id) : -1;
}

json_t *tokenizer_json_find_step(json_t *steps, const char *list_key, const char *type) {
    json_t *found = tokenizer_json_has_type(steps, type) ? steps : NULL;
    json_t *list = json_object_get(steps, list_key);
    for (size_t i = 0; !found && i < json_array_size(list); i++) {
        found = tokenizer_json_find_step(json_array_get(list, i), list_key, type);
    }
    return found;
}

/* NULL without memory, and where a token has a space. */
static json_t *join_merge(const json_t *pair) {
    Text left = tokenizer_json_text(json_array_get(pair, 0));
    Text right = tokenizer_json_text(json_array_get(pair, 1));
    return strcspn(left.data, " ") == left.size && strcspn(right.data, " ") == right.size
               ? json_sprintf("%s %s", left.data, right.data)
               : NULL;
}

bool tokenizer_json_join_merges(json_t *description) {
    json_t *model = json_object_get(description, "model");
    json_t *pairs = json_object_get(model, "merges");
    json_t *lines = json_array();
    bool joined = json_is_array(json_array_get(pairs, 0));
    for (size_t i = 0; joined && i < json_array_size(pairs); i++) {
        json_t *pair = json_array_get(pairs, i);
        joined = json_array_append_new(lines, json_is_array(pair) ? join_merge(pair)
                                                                  : json_incref(pair)) == 0;
    }
    /* The model may be that of the source's file too. */
    bool ok =
        !joined || (json_object_set_new(description, "model", json_copy(model)) == 0 &&
                    json_object_set(json_object_get(description, "model"), "merges", lines) == 0);
    json_decref(lines);
    return ok;
}

static int append_json(const char *data, size_t size, void *text) {
    bytes_append(text, data, size);
    return 0;
}

int tokenizer_json_print_real(double value, char text[REAL_TEXT_SIZE]) {
    for (int digits = DBL_DIG;; digits++) {
        snprintf(text, REAL_TEXT_SIZE, "%.*e", digits - 1, value);
        if (digits == DBL_DECIMAL_DIG || strtod(text, NULL) == value) {
            return digits;
        }
    }
}

static void write_scalar(Bytes *text, const json_t *value) {
    char real[REAL_TEXT_SIZE];
    size_t digits =
        json_is_real(value) ? (size_t)tokenizer_json_print_real(json_real_value(value), real) : 0;
    text->failed |= json_dump_callback(value, append_json, text,
                                       JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits)) != 0;
}

/* An object has a member a line, and an array is one line. The parser has limited the depth. */
static void write_value(Bytes *text, json_t *value, int indent) {
    if (json_is_array(value)) {
        bytes_append(text, "[", 1);
        for (size_t i = 0; i < json_array_size(value); i++) {
            bytes_append(text, ", ", i ? 2 : 0);
            write_value(text, json_array_get(value, i), indent);
        }
        bytes_append(text, "]", 1);
    } else if (json_object_size(value) > 0) {
        char separator = '{';
        const char *key;
        json_t *member;
        json_object_foreach (value, key, member) {
            json_t *name = json_string_nocheck(key);
            bytes_printf(text, "%c\n%*s", separator, indent + 2, "");
            write_scalar(text, name);
            json_decref(name);
            bytes_append(text, ": ", 2);
            write_value(text, member, indent + 2);
            separator = ',';
        }
        bytes_printf(text, "\n%*s}", indent, "");
    } else {
        write_scalar(text, value);
    }
}

void tokenizer_json_write(Bytes *text, json_t *value) {
    write_value(text, value, 0);
    bytes_append(text, "\n", 1);
}
