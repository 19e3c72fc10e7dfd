#include "text/pipeline/pre_tokenizers.h"

#include "base/strings.h"
#include "text/pipeline/byte_level.h"
#include "text/pipeline/split.h"

typedef struct PreTokenizer {
    Split split; /* first, as the stages of split.h take this struct for their settings */
    StageFunction *apply;
    bool is_only_for_words;
    Text mark;
    Prepend prepend;
} PreTokenizer;

static Rewrite start_rewrite(Stage *stage, Piece piece) {
    return (Rewrite){.in = piece, .out = &stage->buffer, .guard = stage->guard};
}

static void prepend_space(Stage *stage, Piece piece) {
    Rewrite rewrite = start_rewrite(stage, piece);
    if (piece.text.data[0] != ' ') {
        rewrite_replace(&rewrite, 0, 0, TEXT_OF(" "), 0);
    }
    stage_take(stage + 1, rewrite_finish(&rewrite));
}

static void spell_bytes(Stage *stage, Piece piece) {
    Rewrite rewrite = start_rewrite(stage, piece);
    for (size_t at = 0; at < piece.text.size; at++) {
        int32_t character = byte_level_character((uint8_t)piece.text.data[at]);
        if (character >= 0x80) {
            char bytes[] = {(char)(0xc0 | character >> 6), (char)(0x80 | (character & 0x3f))};
            rewrite_replace(&rewrite, at, at + 1, (Text){bytes, sizeof bytes}, at);
        }
    }
    stage_take(stage + 1, rewrite_finish(&rewrite));
}

static void mark_spaces(Stage *stage, Piece piece) {
    const PreTokenizer *step = stage->settings;
    Rewrite rewrite = start_rewrite(stage, piece);
    bool prepends = step->prepend == PREPEND_ALWAYS ||
                    (step->prepend == PREPEND_FIRST && piece.origins[0].start == 0);
    if (prepends && piece.text.data[0] != ' ' && !text_starts_with(piece.text, step->mark)) {
        rewrite_replace(&rewrite, 0, 0, step->mark, 0);
    }
    for (size_t at = 0; at < piece.text.size; at++) {
        if (piece.text.data[at] == ' ') {
            rewrite_replace(&rewrite, at, at + 1, step->mark, at);
        }
    }
    stage_take(stage + 1, rewrite_finish(&rewrite));
}

static PreTokenizer *add(void *list, PreTokenizer stage) {
    PreTokenizers *pre_tokenizers = list;
    pre_tokenizers->stages[pre_tokenizers->count] = stage;
    return &pre_tokenizers->stages[pre_tokenizers->count++];
}

static Split *add_class_split(void *list, unsigned classes, SplitBehavior behavior) {
    Split split = {.behavior = behavior, .classes = classes};
    return &add(list, (PreTokenizer){.apply = split_at_classes, .split = split})->split;
}

static Split *add_pattern_split(void *list, SplitBehavior behavior) {
    return &add(list, (PreTokenizer){.apply = split_at_pattern, .split.behavior = behavior})->split;
}

/* Leaves `*behavior` as it is when the step names none. */
static bool read_behavior(const json_t *step, SplitBehavior *behavior, Error *error) {
    static const char *const NAMES[] = {"Removed", "Isolated", "MergedWithPrevious",
                                        "MergedWithNext", "Contiguous"};
    json_t *name = json_object_get(step, "behavior");
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (string_equal(tokenizer_json_text(name).data, NAMES[i])) {
            *behavior = (SplitBehavior)i;
            return true;
        }
    }
    return !name || step_refuse_settings(step, error);
}

static bool read_bert(void *list, json_t *step, StepMemory *memory, Error *error) {
    (void)step, (void)memory, (void)error;
    return add(list, (PreTokenizer){.apply = split_as_bert});
}

static bool read_whitespace_split(void *list, json_t *step, StepMemory *memory, Error *error) {
    (void)step, (void)memory, (void)error;
    return add_class_split(list, UNICODE_SPACE, SPLIT_REMOVED);
}

static bool read_whitespace(void *list, json_t *step, StepMemory *memory, Error *error) {
    return read_whitespace_split(list, step, memory, error) &&
           add_class_split(list, UNICODE_WORD, SPLIT_CONTIGUOUS);
}

static bool read_punctuation(void *list, json_t *step, StepMemory *memory, Error *error) {
    (void)memory;
    return read_behavior(
        step, &add_class_split(list, UNICODE_PUNCTUATION, SPLIT_ISOLATED)->behavior, error);
}

static bool read_digits(void *list, json_t *step, StepMemory *memory, Error *error) {
    (void)memory;
    int individual;
    if (json_unpack(step, "{s:b}", "individual_digits", &individual) != 0) {
        return step_refuse_settings(step, error);
    }
    return add_class_split(list, UNICODE_NUMBER, individual ? SPLIT_ISOLATED : SPLIT_CONTIGUOUS);
}

static bool read_delimiter(void *list, json_t *step, StepMemory *memory, Error *error) {
    Split *split = add_pattern_split(list, SPLIT_REMOVED);
    return step_read_character(step, "delimiter", &split->pattern.literal, memory, error);
}

static bool read_split(void *list, json_t *step, StepMemory *memory, Error *error) {
    int inverts;
    const char *behavior;
    if (json_unpack(step, "{s:b, s:s}", "invert", &inverts, "behavior", &behavior) != 0) {
        return step_refuse_settings(step, error);
    }
    Split *split = add_pattern_split(list, SPLIT_ISOLATED);
    split->inverts = inverts;
    return read_behavior(step, &split->behavior, error) &&
           step_read_pattern(step, &split->pattern, memory, error);
}

static bool read_byte_level(void *list, json_t *step, StepMemory *memory, Error *error) {
    static const char WORDS[] =
        "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";
    PreTokenizers *pre_tokenizers = list;
    int prefix, splits = true;
    if (json_unpack(step, "{s:b, s?b}", "add_prefix_space", &prefix, "use_regex", &splits) != 0) {
        return step_refuse_settings(step, error);
    }
    /* After another step, the space would come before each of its pieces and not only the word. */
    if (prefix || pre_tokenizers->count == 0) {
        add(list, (PreTokenizer){.apply = prepend_space, .is_only_for_words = !prefix});
    }
    if (splits && !step_compile(TEXT_OF(WORDS), &add_pattern_split(list, SPLIT_ISOLATED)->pattern,
                                memory, error)) {
        return false;
    }
    pre_tokenizers->is_byte_level = true;
    pre_tokenizers->space_mark = TEXT_OF(BYTE_LEVEL_SPACE);
    return add(list, (PreTokenizer){.apply = spell_bytes});
}

static bool read_metaspace(void *list, json_t *step, StepMemory *memory, Error *error) {
    PreTokenizers *pre_tokenizers = list;
    PreTokenizer *added = add(list, (PreTokenizer){.apply = mark_spaces});
    int splits = true;
    if (!(json_unpack(step, "{s?b}", "split", &splits) == 0 || step_refuse_settings(step, error)) ||
        !step_read_metaspace(step, &added->mark, &added->prepend, memory, error)) {
        return false;
    }
    if (splits) {
        add_pattern_split(list, SPLIT_MERGED_WITH_NEXT)->pattern.literal = added->mark;
    }
    pre_tokenizers->needs_origins |= added->prepend == PREPEND_FIRST;
    pre_tokenizers->space_mark = added->mark;
    return true;
}

static const StepType TYPES[] = {
    {"BertPreTokenizer", read_bert},
    {"ByteLevel", read_byte_level},
    {"CharDelimiterSplit", read_delimiter},
    {"Digits", read_digits},
    {"Metaspace", read_metaspace},
    {"Punctuation", read_punctuation},
    {"Split", read_split},
    {"Whitespace", read_whitespace},
    {"WhitespaceSplit", read_whitespace_split},
};

bool pre_tokenizers_load(PreTokenizers *pre_tokenizers, json_t *steps, StepMemory *memory,
                         Error *error) {
    static const StepTable TABLE = {"pre-tokenizer", "pretokenizers", TYPES, COUNT_OF(TYPES)};
    *pre_tokenizers = (PreTokenizers){
        .stages = arena_alloc(&memory->arena, STAGE_LIMIT, sizeof(PreTokenizer)),
        .space_mark = TEXT_OF(SPACE_MARK),
    };
    return pre_tokenizers->stages ? steps_read(&TABLE, steps, pre_tokenizers, memory, error)
                                  : FAIL_MEMORY(error);
}

size_t pre_tokenizers_start(const PreTokenizers *pre_tokenizers, bool is_word, Guard *guard,
                            Stage stages[STAGE_LIMIT]) {
    size_t count = 0;
    for (size_t i = 0; i < pre_tokenizers->count; i++) {
        const PreTokenizer *stage = &pre_tokenizers->stages[i];
        if (is_word || !stage->is_only_for_words) {
            stages[count++] = (Stage){.apply = stage->apply, .settings = stage, .guard = guard};
        }
    }
    return count;
}
