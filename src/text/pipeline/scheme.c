#include "text/pipeline/scheme.h"

#include "text/tokenizer_json.h"

static const Scheme *const SCHEMES[] = {&WORDPIECE, &BYTE_BPE, &UNIGRAM};

const Scheme *scheme_find(const json_t *description, Error *error) {
    json_t *model = json_object_get(description, "model");
    if (!json_is_object(model)) {
        (void)FAIL_DAMAGED(error, "there is no 'model'");
        return NULL;
    }
    Bytes supported = {0};
    const Scheme *found = NULL;
    for (size_t i = 0; i < COUNT_OF(SCHEMES); i++) {
        if (json_object_get(model, "type") ? tokenizer_json_has_type(model, SCHEMES[i]->type)
                                           : json_object_get(model, SCHEMES[i]->telltale) != NULL) {
            found = SCHEMES[i];
        }
        bytes_printf(&supported, "%s%s", i ? " or " : "", SCHEMES[i]->type);
    }
    if (!found) {
        tokenizer_json_refuse(model, "model", bytes_text(&supported), error);
    }
    bytes_free(&supported);
    return found;
}
