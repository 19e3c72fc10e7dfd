/* SentencePiece's scheme: mark the spaces, then take each word's split with the best score. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "text/pipeline/piece_normalizer.h"
#include "text/pipeline/scheme.h"
#include "text/pipeline/vocabulary.h"
#include "text/pipeline/workspace.h"
#include "text/tokenizer_json.h"

enum { MARK_SIZE = sizeof SPACE_MARK - 1, UNKNOWN_PENALTY = 10 };

typedef struct {
    PieceNormalizer normalizer;
    bool split_at_spaces; /* and drop them, before any is marked */
    bool mark_start;
    bool split_at_marks;
    Vocabulary pieces;
    double *scores; /* for each id */
    int32_t unknown;
    double unknown_score;
} Unigram;

/* The last piece of the best split that ends at a position. */
typedef struct {
    double score;
    int32_t id;
    uint32_t size; /* 0 while there is none */
} Ending;

static size_t normalize(const void *state, Text text, char *out) {
    const Unigram *model = state;
    return piece_normalizer_apply(&model->normalizer, text, out);
}

/* Of equal scores the first stays, which has the longer last piece. */
static void offer(Ending *from, size_t size, int32_t id, double score) {
    score += from->score;
    if (from[size].size == 0 || score > from[size].score) {
        from[size] = (Ending){score, id, (uint32_t)size};
    }
}

static void find_endings(const Unigram *model, Text word, Ending *endings) {
    memset(endings, 0, (word.size + 1) * sizeof *endings);
    for (size_t start = 0, next = 0; start < word.size; start = next) {
        text_next(word, &next);
        bool known = false;
        PrefixSearch search = {.text = text_slice(word, start, word.size)};
        while (vocabulary_next_prefix(&model->pieces, &search)) {
            offer(endings + start, search.size, search.value, model->scores[search.value]);
            known = known || start + search.size == next;
        }
        if (!known) {
            offer(endings + start, next - start, model->unknown, model->unknown_score);
        }
    }
}

/* Neighbouring unknown pieces become one. */
static void encode_word(const Unigram *model, Text word, Bytes *ids) {
    Workspace workspace;
    Ending *endings = workspace_open(&workspace, word.size + 1, sizeof *endings, ids);
    if (!endings) {
        return;
    }
    find_endings(model, word, endings);
    /* The pieces come last to first, and gather at the end, in endings already passed. */
    size_t first = word.size + 1;
    for (size_t end = word.size; end > 0; end -= endings[end].size) {
        int32_t id = endings[end].id;
        if (id != model->unknown || first > word.size || endings[first].id != id) {
            endings[--first].id = id;
        }
    }
    for (; first <= word.size; first++) {
        BYTES_PUSH(ids, int32_t, endings[first].id);
    }
    workspace_close(&workspace);
}

static bool has_mark(Text text, size_t at) {
    return text.size - at >= MARK_SIZE && memcmp(text.data + at, SPACE_MARK, MARK_SIZE) == 0;
}

/* Metaspace. `word` has room for a mark for each byte, and one more. */
static void encode_marked(const Unigram *model, Text text, char *word, Bytes *ids) {
    char *end = word;
    if (model->mark_start && text.size && text.data[0] != ' ' && !has_mark(text, 0)) {
        end = mempcpy(end, SPACE_MARK, MARK_SIZE);
    }
    for (size_t at = 0; at < text.size; at++) {
        bool space = text.data[at] == ' ';
        if (model->split_at_marks && (space || has_mark(text, at))) {
            encode_word(model, (Text){word, (size_t)(end - word)}, ids);
            end = word;
        }
        if (space) {
            end = mempcpy(end, SPACE_MARK, MARK_SIZE);
        } else {
            *end++ = text.data[at];
        }
    }
    encode_word(model, (Text){word, (size_t)(end - word)}, ids);
}

static void encode(const void *state, Text text, Bytes *ids) {
    const Unigram *model = state;
    Workspace workspace;
    char *word = workspace_open(&workspace, text.size + 1, MARK_SIZE, ids);
    if (!word) {
        return;
    }
    size_t start = 0;
    for (size_t offset = 0; model->split_at_spaces && offset < text.size;) {
        size_t at = offset;
        if (unicode_classes(text_next(text, &offset)) & UNICODE_SPACE) {
            encode_marked(model, text_slice(text, start, at), word, ids);
            start = offset;
        }
    }
    encode_marked(model, text_slice(text, start, text.size), word, ids);
    workspace_close(&workspace);
}

static bool read_splitter(Unigram *model, json_t *splitter, Error *error) {
    StepList steps = {.whole = splitter, .key = "pretokenizers"};
    model->split_at_spaces = tokenizer_json_take_step(&steps, "WhitespaceSplit");
    json_t *metaspace = tokenizer_json_take_step(&steps, "Metaspace");
    if (!metaspace || tokenizer_json_next_step(&steps)) {
        return tokenizer_json_refuse(tokenizer_json_next_step(&steps), "pre-tokenizer",
                                     "Metaspace, alone or after WhitespaceSplit", error);
    }
    const char *mark, *when = "always";
    int prefix = true, split = true;
    if (json_unpack(metaspace, "{s:s, s?s, s?b, s?b}", "replacement", &mark, "prepend_scheme",
                    &when, "add_prefix_space", &prefix, "split", &split) != 0 ||
        !string_equal(mark, SPACE_MARK) ||
        !(string_equal(when, "always") || string_equal(when, "never"))) {
        return FAIL_INPUT(error, "this Metaspace is not supported; use a tokenizer with the "
                                 "replacement '" SPACE_MARK "', prepended 'always' or 'never'");
    }
    model->mark_start = prefix && string_equal(when, "always");
    model->split_at_marks = split;
    return true;
}

/* It rounds the digits to a double and then scales them, and so can miss the last bit, which
 * decides between splits of equal score. */
static double as_the_package_reads(double score) {
    char text[REAL_TEXT_SIZE];
    int places = tokenizer_json_print_real(fabs(score), text) - 1;
    char *exponent = strchr(text, 'e'), *digits = exponent - places - 1;
    *digits = text[0]; /* in place of the decimal point */
    double scale = pow(10, (double)(places - strtol(exponent + 1, NULL, 10)));
    return copysign((double)strtoll(digits, NULL, 10) / scale, score);
}

/* Backwards, as a repeated piece keeps its last id. */
static bool load_pieces(Unigram *model, json_t *pieces, const Steps *steps, Arena *arena,
                        Error *error) {
    size_t count = json_array_size(pieces);
    model->scores = arena_alloc(arena, count, sizeof *model->scores);
    if (!model->scores) {
        return FAIL_MEMORY(error);
    }
    if (!vocabulary_create(&model->pieces, count, arena, error)) {
        return false;
    }
    double lowest = INFINITY;
    for (size_t id = count; id-- > 0;) {
        json_t *row = json_array_get(pieces, id);
        Text piece = tokenizer_json_text(json_array_get(row, 0));
        double score = json_number_value(json_array_get(row, 1));
        model->scores[id] = steps->exact_scores ? score : as_the_package_reads(score);
        lowest = fmin(lowest, model->scores[id]);
        steps->continues_word[id] = !has_mark(piece, 0);
        if (!vocabulary_add(&model->pieces, piece, (int32_t)id, error)) {
            return false;
        }
    }
    model->unknown_score = lowest - UNKNOWN_PENALTY;
    steps->continues_word[model->unknown] = false;
    return true;
}

static bool load(json_t *description, json_t *pieces, Arena *arena, Steps *steps, Error *error) {
    json_t *settings = json_object_get(description, "model");
    json_t *unknown = json_object_get(settings, "unk_id");
    if (!tokenizer_json_is_id(unknown) ||
        (size_t)json_integer_value(unknown) >= json_array_size(pieces)) {
        return FAIL_DAMAGED(error, "Unigram needs a list of pieces, and 'unk_id' among them");
    }
    if (!tokenizer_json_check_off(settings, "byte_fallback", error)) {
        return false;
    }
    Unigram *model = arena_alloc(arena, 1, sizeof *model);
    if (!model) {
        return FAIL_MEMORY(error);
    }
    model->unknown = (int32_t)json_integer_value(unknown);
    if (!read_splitter(model, json_object_get(description, "pre_tokenizer"), error) ||
        !piece_normalizer_load(&model->normalizer, json_object_get(description, "normalizer"),
                               arena, error)) {
        return false;
    }
    steps->state = model;
    steps->room = model->normalizer.room;
    steps->normalize = normalize;
    steps->encode = steps->encode_word = encode;
    return load_pieces(model, pieces, steps, arena, error);
}

const Scheme UNIGRAM = {"Unigram", "unk_id", load};
