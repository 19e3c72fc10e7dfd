#include "text/pipeline/normalizers.h"

#include "text/pipeline/charsmap.h"
#include "text/pipeline/normal_forms.h"

enum { MOST_PARTS = 5 }; /* that one step of the file becomes */
enum { DELETE = 0x7f, CAPITAL_I_WITH_DOT = 0x130, DOT_ABOVE = 0x307 };

typedef struct Normalizer Normalizer;
struct Normalizer {
    void (*apply)(const Normalizer *step, Rewrite *rewrite);
    NormalForm form;
    unsigned classes; /* of the characters to remove */
    bool left, right;
    Pattern pattern;
    Text content;
    Charsmap map;
};

/* Skips ASCII, eight bytes at a time, but stops at the `count` characters from `first` on. They
 * wrap around from 127 to 0. */
static inline size_t skip_ascii_except(Text text, size_t offset, unsigned first, unsigned count) {
    const uint64_t each = 0x0101010101010101U, low_bits = 0x7f * each;
    for (uint64_t eight; text.size - offset >= sizeof eight; offset += sizeof eight) {
        memcpy(&eight, text.data + offset, sizeof eight);
        uint64_t ranks = ((eight & low_bits) + (0x80 - first) * each) & low_bits;
        if ((eight | ~(ranks + (0x80 - count) * each)) & ~low_bits) {
            break;
        }
    }
    while (offset < text.size && (uint8_t)text.data[offset] < 0x80 &&
           ((uint8_t)text.data[offset] - first) % 0x80 >= count) {
        offset++;
    }
    return offset;
}

static void clean(const Normalizer *step, Rewrite *rewrite) {
    (void)step;
    Text text = rewrite->in.text;
    for (size_t at, next = 0;
         (at = next = skip_ascii_except(text, next, DELETE, 1 + ' ')) < text.size;) {
        unsigned classes = unicode_classes(text_next(text, &next));
        if (classes & (UNICODE_CONTROL | UNICODE_SPACE)) {
            rewrite_replace(rewrite, at, next, (Text){" ", !(classes & UNICODE_CONTROL)}, at);
        }
    }
}

static void set_ideographs_apart(const Normalizer *step, Rewrite *rewrite) {
    (void)step;
    Text text = rewrite->in.text;
    for (size_t at, next = 0; (at = next = text_skip_ascii(text, next)) < text.size;) {
        if (unicode_classes(text_next(text, &next)) & UNICODE_IDEOGRAPH) {
            rewrite_replace(rewrite, at, at, TEXT_OF(" "), at);
            rewrite_replace(rewrite, next, next, TEXT_OF(" "), at);
        }
    }
}

static void remove_marks(const Normalizer *step, Rewrite *rewrite) {
    Text text = rewrite->in.text;
    for (size_t at, next = 0; (at = next = text_skip_ascii(text, next)) < text.size;) {
        if (unicode_classes(text_next(text, &next)) & step->classes) {
            rewrite_replace(rewrite, at, next, TEXT_OF(""), at);
        }
    }
}

static void lower(const Normalizer *step, Rewrite *rewrite) {
    (void)step;
    Text text = rewrite->in.text;
    for (size_t at, next = 0; (at = next = skip_ascii_except(text, next, 'A', 26)) < text.size;) {
        int32_t character = text_next(text, &next);
        if (unicode_lower(character) != character) {
            rewrite_put(rewrite, at, next, unicode_lower(character), at);
            if (character == CAPITAL_I_WITH_DOT) {
                rewrite_put(rewrite, next, next, DOT_ABOVE, at);
            }
        }
    }
}

static void to_normal_form(const Normalizer *step, Rewrite *rewrite) {
    normal_form_apply(step->form, rewrite);
}

static void strip(const Normalizer *step, Rewrite *rewrite) {
    Text text = rewrite->in.text;
    size_t end = step->right ? text_skip_spaces_back(text, text.size) : text.size;
    size_t start = step->left ? text_skip_spaces(text_slice(text, 0, end), 0) : 0;
    rewrite->in = piece_slice(rewrite->in, start, end);
}

static void prepend(const Normalizer *step, Rewrite *rewrite) {
    rewrite_replace(rewrite, 0, 0, step->content, 0);
}

/* The content takes the origin of the last character that it replaces. */
void normalizer_replace(const Pattern *pattern, Text content, Rewrite *rewrite) {
    PatternSearch search = {.pattern = pattern, .text = rewrite->in.text};
    while (pattern_search_next(&search)) {
        rewrite_replace(rewrite, search.start, search.end, content, search.end - (search.end > 0));
    }
    if (!pattern_search_end(&search)) {
        rewrite->guard->fault = FAULT_PATTERN;
    }
}

static void replace(const Normalizer *step, Rewrite *rewrite) {
    normalizer_replace(&step->pattern, step->content, rewrite);
}

static void apply_table(const Normalizer *step, Rewrite *rewrite) {
    charsmap_apply(&step->map, rewrite);
}

static Normalizer *add(void *list, Normalizer step) {
    Normalizers *normalizers = list;
    normalizers->steps[normalizers->count] = step;
    return &normalizers->steps[normalizers->count++];
}

static bool read_bert(void *list, json_t *step, StepMemory *memory, Error *error) {
    (void)memory;
    int cleans, ideographs, lowers;
    json_t *strips = NULL;
    if (json_unpack(step, "{s:b, s:b, s:b, s?o}", "clean_text", &cleans, "handle_chinese_chars",
                    &ideographs, "lowercase", &lowers, "strip_accents", &strips) != 0 ||
        (tokenizer_json_is_set(strips) && !json_is_boolean(strips))) {
        return FAIL_DAMAGED(error, "each setting of the normalizer must be true or false");
    }
    if (cleans) {
        add(list, (Normalizer){.apply = clean});
    }
    if (ideographs) {
        add(list, (Normalizer){.apply = set_ideographs_apart});
    }
    if (tokenizer_json_is_set(strips) ? json_is_true(strips) : lowers) {
        add(list, (Normalizer){.apply = to_normal_form});
        add(list, (Normalizer){.apply = remove_marks, .classes = UNICODE_ACCENT});
    }
    if (lowers) {
        add(list, (Normalizer){.apply = lower});
    }
    return true;
}

static bool read_lowercase(void *list, json_t *step, StepMemory *memory, Error *error) {
    (void)step, (void)memory, (void)error;
    return add(list, (Normalizer){.apply = lower});
}

static bool read_strip_accents(void *list, json_t *step, StepMemory *memory, Error *error) {
    (void)step, (void)memory, (void)error;
    return add(list, (Normalizer){.apply = remove_marks, .classes = UNICODE_MARK});
}

static bool read_normal_form(void *list, json_t *step, StepMemory *memory, Error *error) {
    (void)memory, (void)error;
    const char *name = json_string_value(json_object_get(step, "type"));
    NormalForm form = {.is_compatible = strchr(name, 'K'), .composes = strchr(name, 'C')};
    return add(list, (Normalizer){.apply = to_normal_form, .form = form});
}

static bool read_strip(void *list, json_t *step, StepMemory *memory, Error *error) {
    (void)memory;
    int left, right;
    if (json_unpack(step, "{s:b, s:b}", "strip_left", &left, "strip_right", &right) != 0) {
        return step_refuse_settings(step, error);
    }
    return add(list, (Normalizer){.apply = strip, .left = left, .right = right});
}

static bool read_prepend(void *list, json_t *step, StepMemory *memory, Error *error) {
    Normalizer *added = add(list, (Normalizer){.apply = prepend});
    return step_read_text(step, "prepend", &added->content, memory, error);
}

static bool read_replace(void *list, json_t *step, StepMemory *memory, Error *error) {
    Normalizer *added = add(list, (Normalizer){.apply = replace});
    return step_read_pattern(step, &added->pattern, memory, error) &&
           step_read_text(step, "content", &added->content, memory, error);
}

static bool read_precompiled(void *list, json_t *step, StepMemory *memory, Error *error) {
    Normalizer *added = add(list, (Normalizer){.apply = apply_table});
    return charsmap_load(&added->map, step, &memory->arena, error);
}

static const StepType TYPES[] = {
    {"BertNormalizer", read_bert},
    {"Lowercase", read_lowercase},
    {"NFC", read_normal_form},
    {"NFD", read_normal_form},
    {"NFKC", read_normal_form},
    {"NFKD", read_normal_form},
    {"Precompiled", read_precompiled},
    {"Prepend", read_prepend},
    {"Replace", read_replace},
    {"Strip", read_strip},
    {"StripAccents", read_strip_accents},
};

bool normalizers_load(Normalizers *normalizers, json_t *steps, StepMemory *memory, Error *error) {
    static const StepTable TABLE = {"normalizer", "normalizers", TYPES, COUNT_OF(TYPES)};
    *normalizers =
        (Normalizers){arena_alloc(&memory->arena, STEP_LIMIT, MOST_PARTS * sizeof(Normalizer)), 0};
    return normalizers->steps ? steps_read(&TABLE, steps, normalizers, memory, error)
                              : FAIL_MEMORY(error);
}

Piece normalizers_apply(const Normalizers *normalizers, Piece piece, PieceBuffer buffers[2],
                        Guard *guard) {
    for (size_t i = 0, spare = 0; i < normalizers->count && piece.text.size; i++) {
        Rewrite rewrite = {.in = piece, .out = &buffers[spare], .guard = guard};
        normalizers->steps[i].apply(&normalizers->steps[i], &rewrite);
        piece = rewrite_finish(&rewrite);
        spare ^= rewrite.has_changed;
    }
    return piece;
}
