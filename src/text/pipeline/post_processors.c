#include "text/pipeline/post_processors.h"

#include "base/strings.h"
#include "text/pipeline/byte_level.h"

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

typedef struct {
    PostProcessors *processors;
    Template one, two;
    bool is_framed;
} Reader;

static bool start_frame(Reader *reader, Error *error) {
    bool was_framed = reader->is_framed;
    reader->is_framed = true;
    return !was_framed || FAIL_INPUT(error, "two post-processors that add special tokens are not "
                                            "supported; use a tokenizer with one");
}

static bool read_template_step(void *list, json_t *step, StepMemory *memory, Error *error) {
    (void)memory;
    Reader *reader = list;
    return start_frame(reader, error) && read_template(&reader->one, step, error) &&
           read_template(&reader->two, step, error);
}

static bool read_trimming(void *list, json_t *step, StepMemory *memory, Error *error) {
    (void)memory, (void)error;
    PostProcessors *processors = ((Reader *)list)->processors;
    if (json_is_true(json_object_get(step, "trim_offsets"))) {
        processors->keeps_prefix_space[processors->trim_count++] =
            json_is_true(json_object_get(step, "add_prefix_space"));
    }
    return true;
}

static bool read_fixed_step(void *list, json_t *step, StepMemory *memory, Error *error) {
    Reader *reader = list;
    bool roberta = tokenizer_json_has_type(step, "RobertaProcessing");
    return start_frame(reader, error) && read_fixed(&reader->one, step, roberta, error) &&
           read_fixed(&reader->two, step, roberta, error) &&
           (!roberta || read_trimming(list, step, memory, error));
}

static const StepType TYPES[] = {
    {"BertProcessing", read_fixed_step},
    {"ByteLevel", read_trimming},
    {"RobertaProcessing", read_fixed_step},
    {"TemplateProcessing", read_template_step},
};

bool post_processors_load(PostProcessors *processors, json_t *steps, bool gives_types, int32_t size,
                          StepMemory *memory, Error *error) {
    static const StepTable TABLE = {"post-processor", "processors", TYPES, COUNT_OF(TYPES)};
    int32_t *ids = arena_alloc(&memory->arena, FRAME_LIMIT, 2 * sizeof *ids);
    if (!ids) {
        return FAIL_MEMORY(error);
    }
    *processors = (PostProcessors){0};
    Reader reader = {
        .processors = processors,
        .one = {.ids = ids, .texts = 1, .has_types = gives_types, .size = size},
        .two = {.ids = ids + FRAME_LIMIT, .texts = 2, .has_types = gives_types, .size = size},
    };
    if (!steps_read(&TABLE, steps, &reader, memory, error)) {
        return false;
    }
    Template one = reader.one, two = reader.two;
    size_t first = one.text_at[0];
    processors->single = (TokenFrame){one.ids, first, one.ids + first, one.count - first};
    first = two.text_at[0];
    size_t second = two.text_at[1];
    processors->pair = (PairFrame){
        .before = two.ids,
        .before_count = first,
        .between = two.ids + first,
        .between_count = second - first,
        .after = two.ids + second,
        .after_count = two.count - second,
        .second_type = reader.is_framed ? two.second_type : gives_types,
    };
    return true;
}

static bool is_space(int32_t character) {
    return character == byte_level_character(' ') || unicode_classes(character) & UNICODE_SPACE;
}

/* Each space at an end of the token takes one character off that end of the span. */
static TextSpan trim(Text text, TextSpan span, Text token, bool keeps_one_leading) {
    size_t leading = 0, trailing = 0;
    for (size_t at = 0; at < token.size && is_space(text_next(token, &at));) {
        leading++;
    }
    for (size_t at = token.size; at > 0 && is_space(text_previous(token, &at));) {
        trailing++;
    }
    for (leading -= keeps_one_leading && leading == 1; leading && span.start < span.end;
         leading--) {
        text_next(text, &span.start);
    }
    for (; trailing && span.start < span.end; trailing--) {
        text_previous(text, &span.end);
    }
    return span;
}

TextSpan post_processors_trim(const PostProcessors *processors, Text text, TextSpan span,
                              Text token, bool is_first) {
    for (size_t i = 0; i < processors->trim_count; i++) {
        span = trim(text, span, token,
                    processors->keeps_prefix_space[i] && (is_first || span.start == 0));
    }
    return span;
}
