#include "text/scheme.h"

#include <string.h>

#include "base/strings.h"
#include "text/added_list.h"
#include "text/description.h"

static const Scheme *const SCHEMES[] = {&WORDPIECE};

/* These take tokenizer.json as it is. Every version of Transformers knows the first. */
static const TokenizerClass PLAIN_CLASSES[] = {{.name = "PreTrainedTokenizerFast"},
                                               {.name = "TokenizersBackend"}};

const Scheme *scheme_find(const json_t *description, Error *error) {
    json_t *model = json_object_get(description, "model");
    if (!json_is_object(model)) {
        (void)FAIL_DAMAGED(error, "there is no 'model'");
        return NULL;
    }
    Bytes supported = {0};
    const Scheme *found = NULL;
    for (size_t i = 0; i < COUNT_OF(SCHEMES); i++) {
        if (json_object_get(model, "type") ? description_has_type(model, SCHEMES[i]->type)
                                           : json_object_get(model, SCHEMES[i]->telltale) != NULL) {
            found = SCHEMES[i];
        }
        bytes_printf(&supported, "%s%s", i ? " or " : "", SCHEMES[i]->type);
    }
    if (!found) {
        description_refuse(model, "model", bytes_text(&supported), error);
    }
    bytes_free(&supported);
    return found;
}

static json_t *describe_plain(TokenizerSettings *settings, Error *error) {
    const TokenizerFolder *folder = settings->folder;
    json_t *stored = folder->json[FILE_DESCRIPTION];
    json_t *ids = json_object_get(json_object_get(stored, "model"), "vocab");
    int32_t size;
    if (!(stored ||
          FAIL_DAMAGED(error, "the tokenizer's class needs this file, which is absent")) ||
        !description_check_ids(ids, &size, error)) {
        tokenizer_folder_blame(folder, FILE_DESCRIPTION, error);
        return NULL;
    }
    Text pad = description_text(json_object_get(json_object_get(stored, "padding"), "pad_token"));
    if (pad.size && !settings_default_token(settings, "pad_token", pad.data, error)) {
        return NULL;
    }
    json_t *added = added_list_create(settings, ids, size, true, error);
    json_t *description = added ? json_copy(stored) : NULL;
    if (added && json_object_set_new(description, "added_tokens", added) != 0) {
        (void)FAIL_MEMORY(error);
        json_decref(description);
        return NULL;
    }
    return description;
}

static bool names_class(const char *name, const TokenizerClass *class) {
    if (!string_starts_with(name, class->name)) {
        return false;
    }
    const char *suffix = name + strlen(class->name);
    return !*suffix || string_equal(suffix, "Fast");
}

static const char *string_at(const json_t *object, const char *key) {
    return description_text(json_object_get(object, key)).data;
}

json_t *scheme_describe(TokenizerSettings *settings, const TokenizerClass **found, Error *error) {
    const TokenizerFolder *folder = settings->folder;
    json_t *stored = folder->json[FILE_DESCRIPTION];
    if (stored && !scheme_find(stored, error)) {
        tokenizer_folder_blame(folder, FILE_DESCRIPTION, error);
        return NULL;
    }
    TokenizerFile decides = *string_at(folder->json[FILE_SETTINGS], "tokenizer_class")
                                ? FILE_SETTINGS
                                : FILE_MODEL_CONFIG;
    const char *name = string_at(folder->json[decides], "tokenizer_class");
    const char *model_type = string_at(folder->json[FILE_MODEL_CONFIG], "model_type");
    if (!*name && !*model_type) {
        name = stored ? PLAIN_CLASSES[0].name : WORDPIECE.classes[0].name;
    }
    for (size_t i = 0; i < COUNT_OF(PLAIN_CLASSES); i++) {
        if (string_equal(name, PLAIN_CLASSES[i].name)) {
            *found = &PLAIN_CLASSES[0];
            return describe_plain(settings, error);
        }
    }
    for (size_t i = 0; i < COUNT_OF(SCHEMES); i++) {
        for (const TokenizerClass *class = SCHEMES[i]->classes; class->name; class ++) {
            if (*name ? names_class(name, class) : string_equal(model_type, class->model_type)) {
                *found = class;
                return SCHEMES[i]->describe(settings, error);
            }
        }
    }
    error_set(error, ERROR_INPUT,
              "the tokenizer %s '%.80s' is not supported; docs/tokenizers.md lists those that are",
              *name ? "class" : "of the model type", *name ? name : model_type);
    tokenizer_folder_blame(folder, decides, error);
    return NULL;
}
