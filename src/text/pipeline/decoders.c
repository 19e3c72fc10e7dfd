#include "text/pipeline/decoders.h"

#include "text/pipeline/byte_level.h"
#include "text/pipeline/normalizers.h"
#include "text/pipeline/tidy.h"

#define REPLACEMENT_CHARACTER "\uFFFD"

/* One step at work. */
typedef struct {
    TokenList out;
    Bytes pending; /* bytes of tokens that may be parts of one character */
    PieceBuffer buffer;
    Guard *guard;
} Pass;

typedef struct Decoder Decoder;
struct Decoder {
    void (*take)(const Decoder *step, Text token, bool is_first, Pass *pass);
    void (*finish)(Pass *pass); /* or NULL */
    Pattern pattern;
    Text content;
    bool drops_first_marks, tidies;
    size_t left, right; /* the most characters to strip */
};

static void end_token(TokenList *list) {
    BYTES_PUSH(&list->ends, size_t, list->text.size);
}

void token_list_add(TokenList *list, Text token) {
    bytes_append(&list->text, token.data, token.size);
    end_token(list);
}

static void add_replaced(const Pattern *pattern, Text content, Text token, Pass *pass) {
    Rewrite rewrite = {.in = {token, NULL}, .out = &pass->buffer, .guard = pass->guard};
    normalizer_replace(pattern, content, &rewrite);
    token_list_add(&pass->out, rewrite_finish(&rewrite).text);
}

static void take_replace(const Decoder *step, Text token, bool is_first, Pass *pass) {
    (void)is_first;
    add_replaced(&step->pattern, step->content, token, pass);
}

/* The first token loses all its marks, not only a leading one. */
static void take_metaspace(const Decoder *step, Text token, bool is_first, Pass *pass) {
    add_replaced(&step->pattern, (Text){" ", !(is_first && step->drops_first_marks)}, token, pass);
}

static void take_after_space(const Decoder *step, Text token, bool is_first, Pass *pass) {
    (void)step;
    bytes_append(&pass->out.text, " ", !is_first);
    token_list_add(&pass->out, token);
}

static void take_wordpiece(const Decoder *step, Text token, bool is_first, Pass *pass) {
    Bytes *text = &pass->out.text;
    size_t start = text->size;
    bool continues = !is_first && text_starts_with(token, step->content);
    token = text_slice(token, continues ? step->content.size : 0, token.size);
    bytes_append(text, " ", !is_first && !continues);
    bytes_append(text, token.data, token.size);
    if (step->tidies) {
        tidy_text(text, start, TIDY_AS_WORDPIECE);
    }
    end_token(&pass->out);
}

static void take_strip(const Decoder *step, Text token, bool is_first, Pass *pass) {
    (void)is_first;
    Text content = step->content;
    for (size_t i = 0; i < step->left && text_starts_with(token, content); i++) {
        token = text_slice(token, content.size, token.size);
    }
    for (size_t i = 0;
         i < step->right && token.size >= content.size &&
         text_starts_with(text_slice(token, token.size - content.size, token.size), content);
         i++) {
        token.size -= content.size;
    }
    token_list_add(&pass->out, token);
}

static void take_fused(const Decoder *step, Text token, bool is_first, Pass *pass) {
    (void)step, (void)is_first;
    bytes_append(&pass->pending, token.data, token.size);
}

static void take_byte_level(const Decoder *step, Text token, bool is_first, Pass *pass) {
    (void)step, (void)is_first;
    byte_level_append(&pass->pending, token);
}

/* Makes one token of the bytes, with U+FFFD for each broken character. */
static void finish_bytes(Pass *pass) {
    for (Text rest = {pass->pending.data, pass->pending.size}; rest.size;) {
        size_t valid = text_valid_size(rest);
        bytes_append(&pass->out.text, rest.data, valid);
        rest = text_slice(rest, valid, rest.size);
        if (rest.size) {
            bytes_printf(&pass->out.text, REPLACEMENT_CHARACTER);
            rest = text_slice(rest, text_broken_size(rest), rest.size);
        }
    }
    end_token(&pass->out);
}

/* Here one broken character spoils a whole run of bytes. */
static void finish_byte_fallback(Pass *pass) {
    Text bytes = {pass->pending.data, pass->pending.size};
    bool is_valid = text_valid_size(bytes) == bytes.size;
    if (is_valid && bytes.size) {
        token_list_add(&pass->out, bytes);
    }
    for (size_t i = 0; !is_valid && i < bytes.size; i++) {
        token_list_add(&pass->out, TEXT_OF(REPLACEMENT_CHARACTER));
    }
    bytes_truncate(&pass->pending, 0);
}

static void take_byte_fallback(const Decoder *step, Text token, bool is_first, Pass *pass) {
    (void)step, (void)is_first;
    int byte = byte_fallback_value(token);
    if (byte >= 0) {
        BYTES_PUSH(&pass->pending, uint8_t, (uint8_t)byte);
    } else {
        finish_byte_fallback(pass);
        token_list_add(&pass->out, token);
    }
}

static Decoder *add(void *list, Decoder step) {
    Decoders *decoders = list;
    decoders->steps[decoders->count] = step;
    return &decoders->steps[decoders->count++];
}

static bool read_byte_fallback(void *list, json_t *step, StepMemory *memory, Error *error) {
    (void)step, (void)memory, (void)error;
    return add(list, (Decoder){.take = take_byte_fallback, .finish = finish_byte_fallback});
}

static bool read_byte_level(void *list, json_t *step, StepMemory *memory, Error *error) {
    (void)step, (void)memory, (void)error;
    return add(list, (Decoder){.take = take_byte_level, .finish = finish_bytes});
}

static bool read_fuse(void *list, json_t *step, StepMemory *memory, Error *error) {
    (void)step, (void)memory, (void)error;
    return add(list, (Decoder){.take = take_fused, .finish = finish_bytes});
}

static bool read_metaspace(void *list, json_t *step, StepMemory *memory, Error *error) {
    Decoder *added = add(list, (Decoder){.take = take_metaspace});
    Prepend prepend = PREPEND_NEVER;
    bool ok = step_read_metaspace(step, &added->pattern.literal, &prepend, memory, error);
    added->drops_first_marks = prepend != PREPEND_NEVER;
    return ok;
}

static bool read_replace(void *list, json_t *step, StepMemory *memory, Error *error) {
    Decoder *added = add(list, (Decoder){.take = take_replace});
    return step_read_pattern(step, &added->pattern, memory, error) &&
           step_read_text(step, "content", &added->content, memory, error);
}

static bool read_strip(void *list, json_t *step, StepMemory *memory, Error *error) {
    json_int_t left, right;
    if (json_unpack(step, "{s:I, s:I}", "start", &left, "stop", &right) != 0 || left < 0 ||
        right < 0) {
        return step_refuse_settings(step, error);
    }
    Decoder *added =
        add(list, (Decoder){.take = take_strip, .left = (size_t)left, .right = (size_t)right});
    return step_read_character(step, "content", &added->content, memory, error);
}

static bool read_wordpiece(void *list, json_t *step, StepMemory *memory, Error *error) {
    int tidies;
    if (json_unpack(step, "{s:b}", "cleanup", &tidies) != 0) {
        return step_refuse_settings(step, error);
    }
    Decoder *added = add(list, (Decoder){.take = take_wordpiece, .tidies = tidies});
    return step_read_text(step, "prefix", &added->content, memory, error);
}

static const StepType TYPES[] = {
    {"ByteFallback", read_byte_fallback}, {"ByteLevel", read_byte_level}, {"Fuse", read_fuse},
    {"Metaspace", read_metaspace},        {"Replace", read_replace},      {"Strip", read_strip},
    {"WordPiece", read_wordpiece},
};

bool decoders_load(Decoders *decoders, json_t *steps, StepMemory *memory, Error *error) {
    static const StepTable TABLE = {"decoder", "decoders", TYPES, COUNT_OF(TYPES)};
    *decoders = (Decoders){.steps = arena_alloc(&memory->arena, STEP_LIMIT, sizeof(Decoder))};
    if (!decoders->steps) {
        return FAIL_MEMORY(error);
    }
    if (!tokenizer_json_is_set(steps)) {
        return add(decoders, (Decoder){.take = take_after_space});
    }
    Error refusal;
    if (steps_read(&TABLE, steps, decoders, memory, &refusal)) {
        return true;
    }
    decoders->refusal = arena_printf(&memory->arena, "%s", refusal.message);
    return (decoders->refusal && refusal.kind == ERROR_INPUT) || FAIL_MEMORY(error);
}

static void free_tokens(TokenList *tokens, Guard *guard) {
    if (tokens->text.failed || tokens->ends.failed) {
        guard->fault = FAULT_MEMORY;
    }
    bytes_free(&tokens->text);
    bytes_free(&tokens->ends);
}

static TokenList apply_step(const Decoder *step, TokenList tokens, Guard *guard) {
    Pass pass = {.guard = guard};
    const size_t *ends = BYTES_ITEMS(&tokens.ends, size_t);
    for (size_t i = 0; !guard->fault && i < BYTES_COUNT(&tokens.ends, size_t); i++) {
        Text all = {bytes_text(&tokens.text), tokens.text.size};
        step->take(step, text_slice(all, i ? ends[i - 1] : 0, ends[i]), i == 0, &pass);
        guard->fault = pass.out.text.size > guard->size_limit ? FAULT_GROWTH : guard->fault;
    }
    if (step->finish) {
        step->finish(&pass);
    }
    guard->fault = pass.pending.failed ? FAULT_MEMORY : guard->fault;
    bytes_free(&pass.pending);
    piece_buffer_free(&pass.buffer);
    free_tokens(&tokens, guard);
    return pass.out;
}

bool decoders_apply(const Decoders *decoders, TokenList tokens, bool tidy, Bytes *text,
                    Error *error) {
    Guard guard = guard_for(tokens.text.size);
    if (decoders->refusal) {
        free_tokens(&tokens, &guard);
        return FAIL_INPUT(error, "this tokenizer cannot turn ids into text: %s", decoders->refusal);
    }
    for (size_t i = 0; i < decoders->count; i++) {
        tokens = apply_step(&decoders->steps[i], tokens, &guard);
    }
    if (tidy) {
        tidy_text(&tokens.text, 0, TIDY_AS_TRANSFORMERS);
    }
    bytes_append(text, bytes_text(&tokens.text), tokens.text.size);
    free_tokens(&tokens, &guard);
    return guard_check(&guard, error) && (!text->failed || FAIL_MEMORY(error));
}
