#include "text/spelling.h"

#include <string.h>
#include <utf8proc.h>

#include "base/strings.h"

/* Byte-level BPE writes the bytes that are not visible in Latin-1 as U+0100 and on, in order. */
static char byte_of(int32_t character) {
    int32_t rank = character - 0x100;
    return (char)(rank < 0 ? character : rank <= ' ' ? rank : rank < 67 ? rank - ' ' + '~' : 0xad);
}

static json_t *spell_bytes(const char *token) {
    Bytes bytes = {0};
    int32_t character = 0;
    for (utf8proc_ssize_t width = 0; *token && width >= 0; token += width) {
        width = utf8proc_iterate((const uint8_t *)token, -1, &character);
        BYTES_PUSH(&bytes, char, byte_of(character));
    }
    const char *text = bytes_text(&bytes);
    json_t *spelled = json_string(text + (text[0] == ' '));
    bytes_free(&bytes);
    return spelled ? spelled : json_string("\uFFFD");
}

static json_t *spell(const json_t *model, const char *token) {
    if (json_object_get(model, "merges")) {
        return spell_bytes(token);
    }
    const char *mark = json_string_value(json_object_get(model, "continuing_subword_prefix"));
    mark = mark ? mark : "\u2581";
    return json_string(token + (string_starts_with(token, mark) ? strlen(mark) : 0));
}

static bool fill(json_t *spellings, const json_t *description) {
    const json_t *model = json_object_get(description, "model");
    json_t *vocabulary = json_object_get(model, "vocab");
    int failures = 0;
    const char *token = NULL;
    size_t index = 0;
    json_t *value = NULL;
    json_object_foreach (vocabulary, token, value) {
        failures += json_array_set_new(spellings, (size_t)json_integer_value(value),
                                       spell(model, token)) != 0;
    }
    json_array_foreach (vocabulary, index, value) {
        failures +=
            json_array_set_new(spellings, index,
                               spell(model, json_string_value(json_array_get(value, 0)))) != 0;
    }
    json_array_foreach (json_object_get(description, "added_tokens"), index, value) {
        failures +=
            json_array_set(spellings, (size_t)json_integer_value(json_object_get(value, "id")),
                           json_object_get(value, "content")) != 0;
    }
    return failures == 0;
}

json_t *tokenizer_spellings(const Tokenizer *tokenizer, Error *error) {
    const char *text = strchr(tokenizer_description(tokenizer), '{'); /* past a byte-order mark */
    json_t *description = text ? json_loads(text, JSON_ALLOW_NUL, NULL) : NULL;
    json_t *spellings = json_array();
    bool ok = description != NULL;
    for (int32_t id = 0; ok && id < tokenizer_size(tokenizer); id++) {
        ok = json_array_append_new(spellings, json_string("")) == 0;
    }
    if (!ok || !fill(spellings, description)) {
        (void)FAIL_MEMORY(error);
        json_decref(spellings);
        spellings = NULL;
    }
    json_decref(description);
    return spellings;
}
