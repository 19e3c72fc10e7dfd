/* A cell as a chat: a list of objects that each have a "role" and mostly a "content". */
#include <string.h>

#include "base/strings.h"
#include "task/cells.h"
#include "task/clm/clm.h"

bool clm_is_from_assistant(const json_t *message) {
    const char *role = json_string_value(json_object_get(message, "role"));
    return role && string_equal(role, "assistant");
}

/* A new reference. ShareGPT's form has other words for the same. */
static json_t *in_usual_form(json_t *message) {
    const char *from = json_string_value(json_object_get(message, "from"));
    if (!from || json_object_get(message, "role")) {
        return json_incref(message);
    }
    const char *role = string_equal(from, "human") ? "user"
                       : string_equal(from, "gpt") ? "assistant"
                                                   : from;
    return json_pack("{s:s, s:O?}", "role", role, "content", json_object_get(message, "value"));
}

/* A template may pass over a message whose role it does not know. */
static bool is_misspelt(const char *role) {
    static const char *const USUAL[] = {"user", "assistant", "system", "tool"};
    for (size_t i = 0; role && i < COUNT_OF(USUAL); i++) {
        if (column_name_rank(USUAL[i], role)) {
            return !string_equal(USUAL[i], role);
        }
    }
    return false;
}

static bool check_message(const CellSource *source, const json_t *message, size_t index,
                          Error *error) {
    const json_t *content = json_object_get(message, "content");
    const char *role = json_string_value(json_object_get(message, "role"));
    if (is_misspelt(role)) {
        return FAIL_INPUT(
            error,
            "%s:%zu: message %zu has the role \"%.40s\"; write it in lower case, without spaces",
            source->record->path, source->record->line, index + 1, role);
    }
    const char *lack = !role ? "role"
                       : json_is_string(content) || json_is_array(content) ||
                               json_is_array(json_object_get(message, "tool_calls"))
                           ? NULL
                           : "content";
    return !lack ||
           FAIL_INPUT(error,
                      "%s:%zu: message %zu of \"%.200s\" has no text as its \"%s\"; write "
                      "each as {\"role\": \"user\", \"content\": \"...\"}",
                      source->record->path, source->record->line, index + 1, source->name, lack);
}

/* A table holds a chat as JSON in a string. Any other JSON there is text to learn. */
static bool is_chat(const json_t *cell, const json_t *list) {
    const json_t *first = json_array_get(list, 0);
    return json_is_array(cell)
               ? json_is_object(first)
               : json_object_get(first, "role") && json_object_get(first, "content");
}

static bool is_printed_by_python(const json_t *cell) {
    const char *text = json_string_value(cell);
    return text && string_starts_with(text, "[{'") && strstr(text, "'role': '") &&
           strstr(text, "'content': ");
}

bool clm_read_messages(const CellSource *source, json_t **messages, Error *error) {
    json_t *cell = cell_named(source->record, source->name);
    json_t *list = cell_list(cell);
    bool ok = true;
    if (is_chat(cell, list)) {
        ok = (*messages = json_array()) || FAIL_MEMORY(error);
    } else if (is_printed_by_python(cell) || string_equal(source->name, "messages")) {
        ok = FAIL_INPUT(error,
                        "%s:%zu: \"%.200s\" must be a list of messages in JSON, as in "
                        "[{\"role\": \"user\", \"content\": \"...\"}]",
                        source->record->path, source->record->line, source->name);
    }
    for (size_t i = 0; ok && *messages && i < json_array_size(list); i++) {
        ok = (json_array_append_new(*messages, in_usual_form(json_array_get(list, i))) == 0 ||
              FAIL_MEMORY(error)) &&
             check_message(source, json_array_get(*messages, i), i, error);
    }
    json_decref(list);
    return ok;
}
