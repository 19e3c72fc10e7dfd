#include "text/pipeline/steps.h"

#include "base/strings.h"

void step_memory_free(StepMemory *memory) {
    for (size_t i = 0; i < BYTES_COUNT(&memory->patterns, Pattern); i++) {
        pattern_free(&BYTES_ITEMS(&memory->patterns, Pattern)[i]);
    }
    bytes_free(&memory->patterns);
    arena_free(&memory->arena);
}

typedef struct {
    const StepTable *table;
    void *list;
    StepMemory *memory;
    size_t count;
} Reader;

/* The JSON parser has limited the depth. */
static bool read_step(Reader *reader, json_t *step, Error *error) {
    const StepTable *table = reader->table;
    if (tokenizer_json_has_type(step, "Sequence")) {
        json_t *steps = json_object_get(step, table->list_key);
        bool ok =
            json_is_array(steps) ||
            FAIL_INPUT(error, "the %s 'Sequence' is not whole without its list '%s'" ADVICE_DAMAGED,
                       table->role, table->list_key);
        for (size_t i = 0; ok && i < json_array_size(steps); i++) {
            ok = read_step(reader, json_array_get(steps, i), error);
        }
        return ok;
    }
    if (++reader->count > STEP_LIMIT) {
        return FAIL_INPUT(error, "the %s is over the limit of %d steps", table->role, STEP_LIMIT);
    }
    for (size_t i = 0; i < table->count; i++) {
        if (tokenizer_json_has_type(step, table->types[i].type)) {
            return table->types[i].read(reader->list, step, reader->memory, error);
        }
    }
    return tokenizer_json_refuse(step, table->role, error);
}

bool steps_read(const StepTable *table, json_t *steps, void *list, StepMemory *memory,
                Error *error) {
    return !tokenizer_json_is_set(steps) ||
           read_step(&(Reader){table, list, memory, 0}, steps, error);
}

bool step_refuse_settings(const json_t *step, Error *error) {
    return FAIL_INPUT(error, "a setting of this %s is absent or wrong" ADVICE_DAMAGED,
                      tokenizer_json_text(json_object_get(step, "type")).data);
}

static bool copy_text(const json_t *value, Text *text, StepMemory *memory, Error *error) {
    *text = tokenizer_json_text(value);
    text->data = arena_copy(&memory->arena, text->data, text->size);
    return text->data || FAIL_MEMORY(error);
}

bool step_read_text(const json_t *step, const char *key, Text *text, StepMemory *memory,
                    Error *error) {
    json_t *value = json_object_get(step, key);
    return json_is_string(value) ? copy_text(value, text, memory, error)
                                 : step_refuse_settings(step, error);
}

bool step_read_character(const json_t *step, const char *key, Text *text, StepMemory *memory,
                         Error *error) {
    if (!step_read_text(step, key, text, memory, error)) {
        return false;
    }
    size_t size = 0;
    text_next(*text, &size); /* of an empty text, its NUL */
    return size == text->size || step_refuse_settings(step, error);
}

bool step_compile(Text expression, Pattern *pattern, StepMemory *memory, Error *error) {
    if (!pattern_compile(pattern, expression, error)) {
        return false;
    }
    bytes_append(&memory->patterns, pattern, sizeof *pattern);
    if (memory->patterns.failed) {
        pattern_free(pattern);
        return FAIL_MEMORY(error);
    }
    return true;
}

bool step_read_pattern(const json_t *step, Pattern *pattern, StepMemory *memory, Error *error) {
    json_t *literal = json_object_get(json_object_get(step, "pattern"), "String");
    json_t *expression = json_object_get(json_object_get(step, "pattern"), "Regex");
    *pattern = (Pattern){0};
    if (json_string_length(literal) > 0) {
        return copy_text(literal, &pattern->literal, memory, error);
    }
    return json_string_length(expression) > 0
               ? step_compile(tokenizer_json_text(expression), pattern, memory, error)
               : step_refuse_settings(step, error);
}

bool step_read_metaspace(json_t *step, Text *mark, Prepend *prepend, StepMemory *memory,
                         Error *error) {
    static const char *const NAMES[] = {"always", "first", "never"};
    const char *name = NAMES[PREPEND_ALWAYS];
    int prefix = true; /* the older setting */
    bool ok =
        json_unpack(step, "{s?s, s?b}", "prepend_scheme", &name, "add_prefix_space", &prefix) == 0;
    for (size_t i = 0; ok && i < COUNT_OF(NAMES); i++) {
        if (string_equal(name, NAMES[i])) {
            *prepend = prefix ? (Prepend)i : PREPEND_NEVER;
            return step_read_character(step, "replacement", mark, memory, error);
        }
    }
    return step_refuse_settings(step, error);
}
