#include "text/pipeline/post_processors.h"

#include "base/strings.h"
#include "text/tokenizer_json.h"

enum { FRAME_LIMIT = 32 };

typedef struct {
    int32_t *ids; /* FRAME_LIMIT */
    size_t count;
    size_t text_at[2];
    size_t texts; /* how many it is for */
    int32_t second_type;
    bool has_types;
    int32_t size;
} Template;

static bool push(Template *template, const json_t *id, Error *error) {
    if (!tokenizer_json_is_id(id) || json_integer_value(id) >= template->size) {
        return FAIL_DAMAGED(error, "the post-processor has an id that is not in the vocabulary");
    }
    if (template->count == FRAME_LIMIT) {
        return FAIL_INPUT(error, "the post-processor is over the limit of %d tokens", FRAME_LIMIT);
    }
    template->ids[template->count++] = (int32_t)json_integer_value(id);
    return true;
}

/* Type 0 lasts until the second text, whose type lasts to the end. */
static bool check_type(Template *template, const json_t *part, bool is_text, size_t texts,
                       Error *error) {
    json_t *type = json_object_get(part, "type_id");
    if (!template->has_types) {
        return true;
    }
    if (is_text && texts == 2 && tokenizer_json_is_id(type)) {
        template->second_type = (int32_t)json_integer_value(type);
    }
    return (json_is_integer(type) && json_integer_value(type) == template->second_type) ||
           FAIL_INPUT(error, "the post-processor's token types are not supported; use type 0 "
                             "before the second text, and one type from there on");
}

static bool push_special(Template *template, json_t *processor, json_t *part, Error *error) {
    const char *name = tokenizer_json_text(json_object_get(part, "id")).data;
    json_t *ids;
    if (json_unpack(processor, "{s:{s:{s:o}}}", "special_tokens", name, "ids", &ids) != 0 ||
        !json_is_array(ids)) {
        return FAIL_DAMAGED(error, "the post-processor's template has an undefined part");
    }
    for (size_t i = 0; i < json_array_size(ids); i++) {
        if (!push(template, json_array_get(ids, i), error)) {
            return false;
        }
    }
    return true;
}

static bool read_template(Template *template, json_t *processor, Error *error) {
    json_t *parts = json_object_get(processor, template->texts == 1 ? "single" : "pair");
    size_t texts = 0;
    bool in_order = true;
    for (size_t i = 0; i < json_array_size(parts); i++) {
        json_t *text = json_object_get(json_array_get(parts, i), "Sequence");
        json_t *part = text ? text : json_object_get(json_array_get(parts, i), "SpecialToken");
        if (text) {
            const char *name = tokenizer_json_text(json_object_get(text, "id")).data;
            in_order = texts < template->texts && string_equal(name, texts ? "B" : "A");
            if (!in_order) {
                break;
            }
            template->text_at[texts++] = template->count;
        }
        if (!(text || push_special(template, processor, part, error)) ||
            !check_type(template, part, text, texts, error)) {
            return false;
        }
    }
    return (in_order && texts == template->texts) ||
           FAIL_DAMAGED(error, "the post-processor's template must hold each text once, in order");
}

/* BERT's has one separator between two texts; RoBERTa's has two, and no token types. */
static bool read_fixed(Template *template, json_t *processor, bool roberta, Error *error) {
    json_t *first = json_array_get(json_object_get(processor, "cls"), 1);
    json_t *separator = json_array_get(json_object_get(processor, "sep"), 1);
    size_t between = template->texts == 1 ? 0 : roberta ? 2 : 1;
    template->text_at[0] = 1;
    template->text_at[1] = 1 + between;
    template->second_type = template->has_types && !roberta;
    bool ok = push(template, first, error);
    for (size_t i = 0; ok && i <= between; i++) {
        ok = push(template, separator, error);
    }
    return ok;
}

static bool read_processor(Template *template, json_t *processor, Error *error) {
    if (tokenizer_json_has_type(processor, "TemplateProcessing")) {
        return read_template(template, processor, error);
    }
    bool roberta = tokenizer_json_has_type(processor, "RobertaProcessing");
    if (roberta || tokenizer_json_has_type(processor, "BertProcessing")) {
        return read_fixed(template, processor, roberta, error);
    }
    /* ByteLevel only trims offsets. */
    template->second_type = template->has_types;
    return !tokenizer_json_is_set(processor) || tokenizer_json_has_type(processor, "ByteLevel") ||
           tokenizer_json_refuse(processor, "post-processor",
                                 "TemplateProcessing, BertProcessing or RobertaProcessing", error);
}

bool frames_load(Frames *frames, json_t *processor, bool gives_types, int32_t size, Arena *arena,
                 Error *error) {
    int32_t *ids = arena_alloc(arena, FRAME_LIMIT, 2 * sizeof *ids);
    if (!ids) {
        return FAIL_MEMORY(error);
    }
    Template one = {.ids = ids, .texts = 1, .has_types = gives_types, .size = size};
    Template two = {.ids = ids + FRAME_LIMIT, .texts = 2, .has_types = gives_types, .size = size};
    if (!read_processor(&one, processor, error) || !read_processor(&two, processor, error)) {
        return false;
    }
    size_t first = one.text_at[0];
    frames->single = (TokenFrame){one.ids, first, one.ids + first, one.count - first};
    first = two.text_at[0];
    size_t second = two.text_at[1];
    frames->pair = (PairFrame){
        .before = two.ids,
        .before_count = first,
        .between = two.ids + first,
        .between_count = second - first,
        .after = two.ids + second,
        .after_count = two.count - second,
        .second_type = two.second_type,
    };
    return true;
}
