#include "text/prefix_space.h"

#include "base/files.h"
#include "base/json.h"
#include "text/common/tokenizer_json.h"

static bool set_in(json_t *holder, const json_t *document, const Path *path, size_t flags,
                   Error *error) {
    return json_object_set_new(holder, "add_prefix_space", json_true()) == 0
               ? json_write(path->text, document, flags, error)
               : FAIL_MEMORY(error);
}

/* Only as the first step does it give a word a space. */
static json_t *leading_byte_level(json_t *step) {
    while (tokenizer_json_has_type(step, "Sequence")) {
        step = json_array_get(json_object_get(step, "pretokenizers"), 0);
    }
    return tokenizer_json_has_type(step, "ByteLevel") ? step : NULL;
}

bool prefix_space_turn_on(const char *folder, Error *error) {
    Path path;
    json_t *description = path_format(&path, error, "%s/tokenizer.json", folder)
                              ? json_read_object(path.text, error)
                              : NULL;
    json_t *step = leading_byte_level(json_object_get(description, "pre_tokenizer"));
    bool ok = description && (!step || set_in(step, description, &path, JSON_COMPACT, error));
    if (ok && step) {
        json_t *settings = path_format(&path, error, "%s/tokenizer_config.json", folder)
                               ? json_read_object(path.text, error)
                               : NULL;
        ok = settings && set_in(settings, settings, &path, JSON_INDENT(2), error);
        json_decref(settings);
    }
    json_decref(description);
    return ok;
}
