#include "text/files/settings.h"

#include <stdio.h>

#include "base/strings.h"
#include "text/common/tokenizer_json.h"

static const char EXTRA[] = "extra_special_tokens";
static const char OLD_EXTRA[] = "additional_special_tokens";
static const char OWN_NAMES[] = "model_specific_special_tokens";
static const char DECODER[] = "added_tokens_decoder";

static const char *const STANDARD_NAMES[] = {"bos_token", "eos_token", "unk_token", "sep_token",
                                             "pad_token", "cls_token", "mask_token"};

json_t *settings_token_content(json_t *token) {
    json_t *content = json_is_object(token) ? json_object_get(token, "content") : token;
    return json_is_string(content) ? content : NULL;
}

bool settings_blame(const TokenizerSettings *settings, const char *key, Error *error) {
    bool in_map =
        settings->legacy && json_object_get(settings->folder->json[FILE_SPECIAL_TOKENS], key);
    return tokenizer_folder_blame(settings->folder, in_map ? FILE_SPECIAL_TOKENS : FILE_SETTINGS,
                                  error);
}

static bool refuse(const TokenizerSettings *settings, const char *key, const char *expected,
                   Error *error) {
    error_set(error, ERROR_INPUT, "'%.80s' must be %s; correct or remove it", key, expected);
    return settings_blame(settings, key, error);
}

static bool is_standard(const char *name) {
    for (size_t i = 0; i < COUNT_OF(STANDARD_NAMES); i++) {
        if (string_equal(name, STANDARD_NAMES[i])) {
            return true;
        }
    }
    return false;
}

static bool is_own_name(const char *key) {
    return string_ends_with(key, "_token") && !is_standard(key);
}

/* The functions that return an int give jansson's status, which is not 0 without memory. */

/* As an object, "extra_special_tokens" holds named tokens. */
static int move_named_extras(json_t *values, json_t *own) {
    json_t *extra = json_object_get(values, EXTRA);
    return json_is_object(extra) &&
           (json_object_update(own, extra) != 0 || json_object_del(values, EXTRA) != 0);
}

/* `own` receives the tokens whose names are the model's own. */
static int merge_config(json_t *values, json_t *config, json_t *own) {
    int status = 0;
    const char *key;
    json_t *value;
    json_object_foreach (config, key, value) {
        bool moves = is_own_name(key) && json_is_string(value);
        status |= json_object_set(moves ? own : values, key, value);
    }
    json_t *extra = json_object_get(values, EXTRA);
    json_t *old_extra = json_object_get(values, OLD_EXTRA);
    if (old_extra && json_array_size(extra) + json_object_size(extra) == 0) {
        status |= json_object_set(values, EXTRA, old_extra);
        json_object_del(values, OLD_EXTRA);
    }
    status |= move_named_extras(values, own);
    json_t *stored = json_object_get(values, OWN_NAMES);
    return status |
           (json_object_size(own) == 0 && json_is_object(stored) ? json_object_update(own, stored)
                                                                 : 0);
}

/* Here Transformers takes each object as a special token, with "__type" or without. */
static int merge_special_tokens(json_t *values, json_t *map, json_t *own) {
    int status = 0;
    const char *key;
    json_t *value;
    json_object_foreach (map, key, value) {
        json_object_del(value, "__type");
        for (size_t i = 0; string_equal(key, EXTRA) && i < json_array_size(value); i++) {
            json_object_del(json_array_get(value, i), "__type");
        }
        json_t *earlier = json_object_get(values, key);
        if (string_equal(key, EXTRA) && json_is_array(value) && json_is_array(earlier)) {
            status |= json_array_extend(earlier, value);
        } else {
            status |= json_object_set(values, key, value);
        }
    }
    return status | move_named_extras(values, own);
}

static int collect_tokens(TokenizerSettings *settings, json_t *own) {
    int status = 0;
    for (size_t i = 0; i < COUNT_OF(STANDARD_NAMES); i++) {
        json_t *token = json_object_get(settings->values, STANDARD_NAMES[i]);
        status |= json_object_set(settings->named, STANDARD_NAMES[i], token ? token : json_null());
    }
    const char *key;
    json_t *value;
    json_object_foreach (settings->values, key, value) {
        if (is_own_name(key) && settings_token_content(value)) {
            status |= json_object_set(settings->named, key, value);
        }
    }
    return status | json_object_update(settings->named, own);
}

static bool check_tokens(TokenizerSettings *settings, Error *error) {
    const char *name;
    json_t *token;
    json_object_foreach (settings->named, name, token) {
        if (!json_is_null(token) && !settings_token_content(token)) {
            return refuse(settings, name, "a token", error);
        }
    }
    const char *key = json_object_get(settings->values, EXTRA) ? EXTRA : OLD_EXTRA;
    json_t *extra = json_object_get(settings->values, key);
    bool valid = !tokenizer_json_is_set(extra) || json_is_array(extra);
    for (size_t i = 0; valid && i < json_array_size(extra); i++) {
        valid = settings_token_content(json_array_get(extra, i));
    }
    if (!valid) {
        return refuse(settings, key, "a list of tokens", error);
    }
    settings->extra = json_is_array(extra) ? json_copy(extra) : json_array();
    return settings->extra || FAIL_MEMORY(error);
}

/* Settings that cannot be followed, and that would change the ids if they were ignored. */
static bool check_supported(const TokenizerSettings *settings, Error *error) {
    json_t *code = json_object_get(settings->values, "auto_map");
    if (json_is_array(code) || json_object_get(code, "AutoTokenizer")) {
        error_set(error, ERROR_INPUT,
                  "'auto_map' asks for Python code, which is not supported; use another tokenizer");
        return settings_blame(settings, "auto_map", error);
    }
    static const char *const lists[] = {"fast_tokenizer_files", "init_inputs"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (json_array_size(json_object_get(settings->values, lists[i])) > 0) {
            return refuse(settings, lists[i], "empty, as it is not supported", error);
        }
    }
    json_t *class = json_object_get(settings->values, "tokenizer_class");
    if (tokenizer_json_is_set(class) && !json_is_string(class)) {
        return refuse(settings, "tokenizer_class", "a name", error);
    }
    return true;
}

bool settings_read(TokenizerSettings *settings, const TokenizerFolder *folder, Error *error) {
    *settings = (TokenizerSettings){
        .folder = folder,
        .values = json_object(),
        .named = json_object(),
        .legacy = !json_object_get(folder->json[FILE_SETTINGS], DECODER),
    };
    json_t *own = json_object();
    int status =
        settings->values ? merge_config(settings->values, folder->json[FILE_SETTINGS], own) : -1;
    if (settings->legacy) {
        status |= merge_special_tokens(settings->values, folder->json[FILE_SPECIAL_TOKENS], own);
    }
    status |= collect_tokens(settings, own);
    json_decref(own);
    return (status == 0 || FAIL_MEMORY(error)) && check_tokens(settings, error) &&
           check_supported(settings, error);
}

void settings_free(TokenizerSettings *settings) {
    json_decref(settings->values);
    json_decref(settings->named);
    json_decref(settings->extra);
    *settings = (TokenizerSettings){0};
}

bool settings_flag(const TokenizerSettings *settings, const char *key, bool *flag, Error *error) {
    json_t *value = json_object_get(settings->values, key);
    if (json_is_boolean(value)) {
        *flag = json_is_true(value);
        return true;
    }
    return !tokenizer_json_is_set(value) || refuse(settings, key, "true or false", error);
}

bool settings_default_token(TokenizerSettings *settings, const char *name, const char *content,
                            Error *error) {
    return json_object_get(settings->values, name) ||
           tokenizer_json_is_set(json_object_get(settings->named, name)) ||
           json_object_set_new(settings->named, name, json_string(content)) == 0 ||
           FAIL_MEMORY(error);
}

json_t *settings_declared_tokens(const TokenizerSettings *settings) {
    json_t *extra = json_object_get(settings->values, EXTRA);
    json_t *tokens = json_is_array(extra) ? json_copy(extra) : json_array();
    for (size_t i = 0; i < COUNT_OF(STANDARD_NAMES); i++) {
        json_t *token = json_object_get(settings->values, STANDARD_NAMES[i]);
        if (token && json_array_append(tokens, token) != 0) {
            json_decref(tokens);
            return NULL;
        }
    }
    return tokens;
}

json_t *settings_named(const TokenizerSettings *settings, const char *name) {
    return settings_token_content(json_object_get(settings->named, name));
}

bool settings_gives_types(const TokenizerSettings *settings, bool by_default) {
    json_t *names = json_object_get(settings->values, "model_input_names");
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (string_equal(tokenizer_json_text(json_array_get(names, i)).data, "token_type_ids")) {
            return true;
        }
    }
    return by_default && !json_is_array(names);
}

bool settings_max_length(const TokenizerSettings *settings, int32_t *length, Error *error) {
    const char *key =
        json_object_get(settings->values, "model_max_length") ? "model_max_length" : "max_len";
    json_t *value = json_object_get(settings->values, key);
    if (tokenizer_json_is_set(value) && !json_is_number(value)) {
        return refuse(settings, key, "a number", error);
    }
    double number = json_number_value(value);
    *length = number >= 1 && number < INT32_MAX ? (int32_t)number : 0;
    return true;
}

/* In the decoder, a name would make such a token special. Only the classes that read all of
 * tokenizer.json have one. */
static bool is_named_but_ordinary(const TokenizerSettings *settings, const json_t *added) {
    const char *name;
    json_t *token;
    json_object_foreach (settings->named, name, token) {
        if (json_equal(settings_token_content(token), json_object_get(added, "content"))) {
            return json_is_false(json_object_get(added, "special"));
        }
    }
    return false;
}

/* The tokens' flags are all in the decoder, so elsewhere their content is enough. */
static int save_tokens(const TokenizerSettings *settings, json_t *saved, json_t *added_tokens) {
    json_t *decoder = json_object();
    json_t *extra = json_array();
    int status = 0;
    const char *name;
    size_t index;
    json_t *token;
    json_object_foreach (settings->named, name, token) {
        if (!json_is_null(token) && string_ends_with(name, "_token")) {
            status |= json_object_set(saved, name, settings_token_content(token));
        }
    }
    json_array_foreach (settings->extra, index, token) {
        status |= json_array_append(extra, settings_token_content(token));
    }
    json_array_foreach (added_tokens, index, token) {
        if (is_named_but_ordinary(settings, token)) {
            continue;
        }
        char id[24];
        snprintf(id, sizeof id, "%lld", json_integer_value(json_object_get(token, "id")));
        json_t *copy = json_deep_copy(token);
        status |= json_object_del(copy, "id");
        status |= json_object_set_new(decoder, id, copy);
    }
    status |= json_array_size(extra) ? json_object_set(saved, OLD_EXTRA, extra) : 0;
    json_decref(extra);
    return status | json_object_set_new(saved, DECODER, decoder);
}

/* Transformers has no middle, and refuses it as a side. */
static const char SIDE[] = "truncation_side";
static const char KEEPS_ENDS[] = "packtrain_truncates_middle";

bool settings_truncation(const TokenizerSettings *settings, Truncation *truncation, Error *error) {
    json_t *side = json_object_get(settings->values, SIDE);
    json_t *stored = json_object_get(settings->folder->json[FILE_TOKENIZER_JSON], "truncation");
    const char *name = tokenizer_json_text(side ? side : json_object_get(stored, "direction")).data;
    bool is_left = string_equal(name, side ? "left" : "Left");
    *truncation = is_left                                                       ? TRUNCATE_LEFT
                  : json_is_true(json_object_get(settings->values, KEEPS_ENDS)) ? TRUNCATE_MIDDLE
                                                                                : TRUNCATE_RIGHT;
    return !side || is_left || string_equal(name, "right") ||
           refuse(settings, SIDE, "'right' or 'left'", error);
}

bool settings_save_truncation(json_t *saved, Truncation truncation) {
    json_object_del(saved, KEEPS_ENDS);
    return json_object_set_new(saved, SIDE,
                               json_string(truncation == TRUNCATE_LEFT ? "left" : "right")) == 0 &&
           (truncation != TRUNCATE_MIDDLE ||
            json_object_set_new(saved, KEEPS_ENDS, json_true()) == 0);
}

json_t *settings_for_saving(const TokenizerSettings *settings, const char *class_name,
                            int32_t max_length, json_t *added_tokens) {
    /* Written anew below, or paths on the machine that saved the source. */
    static const char *const dropped[] = {
        EXTRA,        OLD_EXTRA,      OWN_NAMES,        "model_max_length",        "max_len",
        "vocab_file", "name_or_path", "tokenizer_file", "special_tokens_map_file", "merges_file",
    };
    json_t *saved = json_copy(settings->values);
    for (size_t i = 0; i < COUNT_OF(dropped); i++) {
        json_object_del(saved, dropped[i]);
    }
    int status = json_object_set_new(saved, "tokenizer_class", json_string(class_name));
    if (max_length) {
        status |= json_object_set_new(saved, "model_max_length", json_integer(max_length));
    }
    if (status != 0 || save_tokens(settings, saved, added_tokens) != 0) {
        json_decref(saved);
        return NULL;
    }
    return saved;
}
