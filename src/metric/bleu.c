#include "metric/bleu.h"

#include <math.h>
#include <string.h>

#include "metric/words.h"

enum { MAX_ORDER = 4 };

typedef struct {
    size_t shared[MAX_ORDER]; /* n-grams, by order - 1 */
    size_t total[MAX_ORDER];
    size_t reference_words;
} Counts;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_point(char c) {
    return c == '.' || c == ',';
}

static void move_into(Bytes *text, Bytes changed) {
    changed.failed |= text->failed;
    bytes_free(text);
    *text = changed;
}

static void replace_all(Bytes *text, const char *from, const char *to) {
    Bytes changed = {0};
    const char *rest = bytes_text(text);
    for (const char *found; (found = strstr(rest, from)); rest = found + strlen(from)) {
        bytes_append(&changed, rest, (size_t)(found - rest));
        bytes_append(&changed, to, strlen(to));
    }
    bytes_append(&changed, rest, strlen(rest));
    move_into(text, changed);
}

/* A spacing rule of 13a. If it applies at `at`, it writes the spaced characters and returns how
 * many it took. Matches of one rule never overlap, which decides runs such as "a..1". */
typedef size_t SpacingRule(const char *at, Bytes *spaced);

static size_t space_symbol(const char *at, Bytes *spaced) {
    if (!strchr("!\"#$%&()*+/:;<=>?@[\\]^_`{|}~", at[0])) {
        return 0;
    }
    bytes_printf(spaced, " %c ", at[0]);
    return 1;
}

static size_t space_point_after_non_digit(const char *at, Bytes *spaced) {
    if (is_digit(at[0]) || !is_point(at[1])) {
        return 0;
    }
    bytes_printf(spaced, "%c %c ", at[0], at[1]);
    return 2;
}

static size_t space_point_before_non_digit(const char *at, Bytes *spaced) {
    if (!is_point(at[0]) || !at[1] || is_digit(at[1])) {
        return 0;
    }
    bytes_printf(spaced, " %c %c", at[0], at[1]);
    return 2;
}

static size_t space_dash_after_digit(const char *at, Bytes *spaced) {
    if (!is_digit(at[0]) || at[1] != '-') {
        return 0;
    }
    bytes_printf(spaced, "%c - ", at[0]);
    return 2;
}

static void apply_spacing(Bytes *text, SpacingRule *rule) {
    Bytes spaced = {0};
    for (const char *at = bytes_text(text); *at;) {
        size_t taken = rule(at, &spaced);
        if (!taken) {
            bytes_append(&spaced, at++, 1);
        }
        at += taken;
    }
    move_into(text, spaced);
}

static size_t size_without_trailing_space(const char *text) {
    size_t size = 0;
    for (size_t i = 0; text[i];) {
        size_t space = words_space_size(text + i);
        i += space ? space : 1;
        size = space ? size : i;
    }
    return size;
}

/* The tokens of mteval-v13a. Each step reads the result of the one before. */
static void split_13a(const char *text, Bytes *words) {
    static const char *const replacements[][2] = {
        {"<skipped>", ""}, {"-\n", ""},   {"&quot;", "\""},
        {"&amp;", "&"},    {"&lt;", "<"}, {"&gt;", ">"},
    };
    static SpacingRule *const rules[] = {space_symbol, space_point_after_non_digit,
                                         space_point_before_non_digit, space_dash_after_digit};
    Bytes line = {0};
    bytes_append(&line, " ", 1);
    bytes_append(&line, text, size_without_trailing_space(text));
    bytes_append(&line, " ", 1);
    for (size_t i = 0; i < COUNT_OF(replacements); i++) {
        replace_all(&line, replacements[i][0], replacements[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        apply_spacing(&line, rules[i]);
    }
    for (const char *at = bytes_text(&line); *at; at += words_space_size(at)) {
        size_t size = words_size(at);
        if (size) {
            bytes_append(words, at, size);
            bytes_append(words, "", 1);
        }
        at += size;
    }
    words->failed |= line.failed;
    bytes_free(&line);
}

static size_t distance(size_t a, size_t b) {
    return a > b ? a - b : b - a;
}

/* Of two that are as close to the output's length, the shorter counts. */
static size_t closest_reference_length(const NumberedText *text) {
    size_t best = text->references[0].count;
    for (size_t i = 1; i < text->reference_count; i++) {
        size_t length = text->references[i].count;
        size_t gap = distance(length, text->output.count);
        size_t best_gap = distance(best, text->output.count);
        if (gap < best_gap || (gap == best_gap && length < best)) {
            best = length;
        }
    }
    return best;
}

static bool count_text(const NumberedText *text, Counts *counts, Error *error) {
    counts->reference_words += closest_reference_length(text);
    for (size_t order = 1; order <= MAX_ORDER; order++) {
        size_t shared;
        if (!words_shared_grams(text->output, text->references, text->reference_count, order,
                                &shared, error)) {
            return false;
        }
        counts->shared[order - 1] += shared;
        counts->total[order - 1] += words_gram_count(text->output, order);
    }
    return true;
}

static double score_of(const Counts *counts) {
    if (!counts->shared[0] || !counts->total[MAX_ORDER - 1]) {
        return 0;
    }
    double log_precisions = 0;
    double smoothed = 1; /* orders without a match count as 1/2 of one, then 1/4, and so on */
    for (size_t i = 0; i < MAX_ORDER; i++) {
        double shared = (double)counts->shared[i];
        if (!counts->shared[i]) {
            smoothed /= 2;
            shared = smoothed;
        }
        log_precisions += log(shared / (double)counts->total[i]);
    }
    double log_brevity = fmin(0, 1 - (double)counts->reference_words / (double)counts->total[0]);
    return 100 * exp(log_brevity + log_precisions / MAX_ORDER);
}

bool bleu_score(const ScoredText *texts, size_t count, double *bleu, Error *error) {
    Counts counts = {0};
    for (size_t i = 0; i < count; i++) {
        Arena arena = {0};
        NumberedText text;
        bool ok = words_number(&texts[i], split_13a, &arena, &text, error) &&
                  count_text(&text, &counts, error);
        arena_free(&arena);
        if (!ok) {
            return false;
        }
    }
    *bleu = score_of(&counts);
    return true;
}
