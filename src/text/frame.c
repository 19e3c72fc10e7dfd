#include "text/frame.h"

#include "base/strings.h"
#include "text/description.h"

enum { FRAME_LIMIT = 32 };

typedef struct {
    int32_t *ids; /* FRAME_LIMIT */
    size_t count;
    size_t text_at;
    int32_t size;
} Template;

static bool push(Template *template, const json_t *id, Error *error) {
    if (!description_is_id(id) || json_integer_value(id) >= template->size) {
        return FAIL_DAMAGED(error, "the post-processor has an id that is not in the vocabulary");
    }
    if (template->count == FRAME_LIMIT) {
        return FAIL_INPUT(error, "the post-processor is over the limit of %d tokens", FRAME_LIMIT);
    }
    template->ids[template->count++] = (int32_t)json_integer_value(id);
    return true;
}

static bool read_template(Template *template, json_t *processor, Error *error) {
    size_t texts = 0;
    size_t index;
    json_t *piece;
    json_array_foreach (json_object_get(processor, "single"), index, piece) {
        const char *name;
        if (json_unpack(piece, "{s:{s:s}}", "Sequence", "id", &name) == 0 &&
            string_equal(name, "A")) {
            template->text_at = template->count;
            texts++;
            continue;
        }
        json_t *ids;
        if (json_unpack(piece, "{s:{s:s}}", "SpecialToken", "id", &name) != 0 ||
            json_unpack(processor, "{s:{s:{s:o}}}", "special_tokens", name, "ids", &ids) != 0 ||
            !json_is_array(ids)) {
            return FAIL_DAMAGED(error, "the post-processor's template has an undefined part");
        }
        for (size_t i = 0; i < json_array_size(ids); i++) {
            if (!push(template, json_array_get(ids, i), error)) {
                return false;
            }
        }
    }
    return texts == 1 ||
           FAIL_DAMAGED(error, "the post-processor's template must hold the text once");
}

static bool read_processor(Template *template, json_t *processor, Error *error) {
    if (description_has_type(processor, "TemplateProcessing")) {
        return read_template(template, processor, error);
    }
    if (description_has_type(processor, "BertProcessing")) {
        template->text_at = 1;
        return push(template, json_array_get(json_object_get(processor, "cls"), 1), error) &&
               push(template, json_array_get(json_object_get(processor, "sep"), 1), error);
    }
    return !description_is_set(processor) ||
           description_refuse(processor, "post-processor", "TemplateProcessing or BertProcessing",
                              error);
}

bool frame_load(TokenFrame *frame, json_t *processor, int32_t size, Arena *arena, Error *error) {
    Template template = {.ids = arena_alloc(arena, FRAME_LIMIT, sizeof(int32_t)), .size = size};
    if (!template.ids) {
        return FAIL_MEMORY(error);
    }
    if (!read_processor(&template, processor, error)) {
        return false;
    }
    *frame = (TokenFrame){template.ids, template.text_at, template.ids + template.text_at,
                          template.count - template.text_at};
    return true;
}
