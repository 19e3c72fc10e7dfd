/* Unigram: takes the split of a word whose pieces have the best sum of scores. */
#include <math.h>
#include <stdlib.h>

#include "text/pipeline/model.h"
#include "text/pipeline/workspace.h"

enum { UNKNOWN_PENALTY = 10 };

typedef struct {
    double *scores; /* for each id */
    double unknown_score;
} Unigram;

/* The last piece of the best split that ends at a position. */
typedef struct {
    double score;
    int32_t id;
    uint32_t size; /* 0 while there is none */
} Ending;

/* Of equal scores the first stays, which has the longer last piece. */
static void offer(const SubwordModel *model, Ending *from, size_t size, int32_t id, double score) {
    score = model->sums_in_f32 ? (float)score + (float)from->score : score + from->score;
    if (from[size].size == 0 || score > from[size].score) {
        from[size] = (Ending){score, id, (uint32_t)size};
    }
}

static void find_endings(const SubwordModel *model, Text word, Ending *endings) {
    const Unigram *unigram = model->state;
    memset(endings, 0, (word.size + 1) * sizeof *endings);
    for (size_t start = 0, next = 0; start < word.size; start = next) {
        text_next(word, &next);
        bool known = false;
        PrefixSearch search = {.text = text_slice(word, start, word.size)};
        while (vocabulary_next_prefix(&model->vocabulary, &search)) {
            offer(model, endings + start, search.size, search.value, unigram->scores[search.value]);
            known = known || start + search.size == next;
        }
        if (!known) {
            offer(model, endings + start, next - start, model->unknown, unigram->unknown_score);
        }
    }
}

/* With byte fallback, the token of each byte has the span of the whole unknown text. */
static void add_unknown(const SubwordModel *model, Text word, size_t start, size_t end,
                        WordTokens tokens) {
    Text text = text_slice(word, start, end);
    if (!subword_model_has_bytes(model, text) || vocabulary_find(&model->vocabulary, text) >= 0) {
        word_tokens_add(tokens, model->unknown, start, end);
        return;
    }
    for (size_t i = 0; i < text.size; i++) {
        word_tokens_add(tokens, model->byte_ids[(uint8_t)text.data[i]], start, end);
    }
}

static void encode(const SubwordModel *model, Text word, WordTokens tokens) {
    Workspace workspace;
    Ending *endings = workspace_open(&workspace, word.size + 1, sizeof *endings, tokens.ids);
    if (!endings) {
        return;
    }
    find_endings(model, word, endings);
    /* The pieces come last to first, and gather at the end, in endings already passed. */
    size_t first = word.size + 1;
    for (size_t end = word.size; end > 0;) {
        Ending piece = endings[end];
        end -= piece.size;
        endings[--first] = piece;
    }
    /* Neighbouring unknown pieces become one. */
    for (size_t start = 0, end = 0; first <= word.size; first++) {
        int32_t id = endings[first].id;
        end += endings[first].size;
        if (id != model->unknown) {
            word_tokens_add(tokens, id, start, end);
            start = end;
        } else if (first == word.size || endings[first + 1].id != id) {
            add_unknown(model, word, start, end, tokens);
            start = end;
        }
    }
    workspace_close(&workspace);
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

bool unigram_load(SubwordModel *model, json_t *settings, Arena *arena, Error *error) {
    json_t *pieces = json_object_get(settings, "vocab");
    json_t *unknown = json_object_get(settings, "unk_id");
    size_t count = json_array_size(pieces);
    if (!tokenizer_json_is_id(unknown) || (size_t)json_integer_value(unknown) >= count) {
        return FAIL_DAMAGED(error, "Unigram needs a list of pieces, and 'unk_id' among them");
    }
    Unigram *unigram = arena_alloc(arena, 1, sizeof *unigram);
    double *scores = arena_alloc(arena, count, sizeof *scores);
    if (!unigram || !scores) {
        return FAIL_MEMORY(error);
    }
    double lowest = INFINITY;
    for (size_t id = 0; id < count; id++) {
        double score = json_number_value(json_array_get(json_array_get(pieces, id), 1));
        scores[id] = model->has_exact_scores ? score : as_the_package_reads(score);
        lowest = fmin(lowest, scores[id]);
    }
    *unigram = (Unigram){scores, lowest - UNKNOWN_PENALTY};
    model->encode = encode;
    model->state = unigram;
    model->keeps_unknown_text = true;
    model->unknown = (int32_t)json_integer_value(unknown);
    return true;
}
