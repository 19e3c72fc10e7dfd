#include "metric/squad.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/json.h"
#include "base/strings.h"
#include "metric/words.h"

enum { EXACT, F1, MEASURES };
static const char *const NAMES[MEASURES] = {"exact", "f1"};

typedef struct {
    double answered[MEASURES]; /* the scores if the best answer is given */
    double abstained;          /* both scores if none is */
    double null_odds;
    bool abstains;
    bool has_answer;
} Question;

static const char *next_character(const char *text, int32_t *code) {
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, code);
    return text + (size > 0 ? size : 1);
}

static bool is_cased(int32_t code) {
    utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

/* As Python's str.lower, which has two special cases, and without ASCII punctuation. */
static void append_lowered(const char *text, Bytes *plain) {
    enum { DOTTED_I = 0x130, SIGMA = 0x3a3, FINAL_SIGMA = 0x3c2 };
    for (int32_t code = 0, before = 0, after = 0; *text; before = code) {
        bool is_sign = strchr("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", *text);
        text = next_character(text, &code);
        next_character(text, &after);
        bool is_final = code == SIGMA && is_cased(before) && !is_cased(after);
        utf8proc_uint8_t bytes[4];
        utf8proc_ssize_t size =
            utf8proc_encode_char(is_final ? FINAL_SIGMA : utf8proc_tolower(code), bytes);
        bytes_append(plain, bytes, is_sign ? 0 : (size_t)size);
        bytes_printf(plain, "%s", code == DOTTED_I ? "\u0307" : "");
    }
}

/* The bytes of the letters and digits that start the text. */
static size_t run_size(const char *text) {
    for (const char *at = text;;) {
        int32_t code = 0;
        const char *next = next_character(at, &code);
        if (!strchr("LN", utf8proc_category_string(code)[0])) {
            return (size_t)(at - text);
        }
        at = next;
    }
}

static bool is_article(const char *run, size_t size) {
    return (size == 3 && string_starts_with(run, "the")) ||
           (size > 0 && size < 3 && strncmp(run, "an", size) == 0);
}

/* An article separates words as white space does. */
static void split_words(const char *text, Bytes *words) {
    Bytes plain = {0};
    append_lowered(text, &plain);
    bool is_open = false;
    for (const char *at = bytes_text(&plain); *at;) {
        size_t run = run_size(at);
        size_t size = run > 0 ? run : (size_t)(next_character(at, &(int32_t){0}) - at);
        bool separates = is_article(at, run) || words_space_size(at) > 0;
        bytes_append(words, separates ? "" : at, separates ? is_open : size);
        is_open = !separates;
        at += size;
    }
    bytes_append(words, "", is_open);
    words->failed |= plain.failed;
    bytes_free(&plain);
}

static bool compare(Words output, Words reference, Question *question, Error *error) {
    size_t shared = 0;
    bool ok = words_shared_grams(output, &reference, 1, 1, &shared, error);
    bool is_equal = output.count == reference.count &&
                    (output.count == 0 ||
                     memcmp(output.ids, reference.ids, output.count * sizeof(size_t)) == 0);
    double f1 = shared > 0 ? 2 * (double)shared / (double)(output.count + reference.count) : 0;
    question->answered[EXACT] = fmax(question->answered[EXACT], is_equal);
    question->answered[F1] = fmax(question->answered[F1], f1);
    return ok;
}

bool squad_add(SquadScorer *scorer, const ScoredText *text, bool abstains, double null_odds,
               Error *error) {
    Question question = {.null_odds = null_odds,
                         .abstains = abstains,
                         .has_answer = text->reference_count > 0,
                         .abstained = scorer->allows_no_answer};
    Arena arena = {0};
    NumberedText numbered = {0};
    ScoredText none = {text->output, (const char *[]){""}, 1};
    bool ok =
        words_number(question.has_answer ? text : &none, split_words, &arena, &numbered, error);
    for (size_t i = 0; ok && i < numbered.reference_count; i++) {
        /* Version 2.0 takes a reference without words, such as "the", for none. */
        if (numbered.references[i].count > 0 || !scorer->allows_no_answer) {
            ok = compare(numbered.output, numbered.references[i], &question, error);
            question.abstained = 0;
        }
    }
    if (question.abstained > 0) {
        question.answered[EXACT] = question.answered[F1] = numbered.output.count == 0;
    }
    arena_free(&arena);
    bytes_append(&scorer->questions, &question, sizeof question);
    return ok && (!scorer->questions.failed || FAIL_MEMORY(error));
}

typedef enum { ALL, ANSWERABLE, UNANSWERABLE } Group;

/* A new object, which is empty if the group is. */
static json_t *score_group(const SquadScorer *scorer, Group group) {
    double sums[MEASURES] = {0};
    size_t count = 0;
    for (size_t i = 0; i < BYTES_COUNT(&scorer->questions, Question); i++) {
        Question question = BYTES_ITEMS(&scorer->questions, Question)[i];
        if (group == ALL || question.has_answer == (group == ANSWERABLE)) {
            count++;
            for (size_t j = 0; j < MEASURES; j++) {
                sums[j] += question.abstains ? question.abstained : question.answered[j];
            }
        }
    }
    if (count == 0) {
        return json_object();
    }
    bool is_second = scorer->allows_no_answer;
    return json_pack("{s:f, s:f, s:o*}", is_second ? NAMES[EXACT] : "exact_match",
                     100 * sums[EXACT] / (double)count, NAMES[F1], 100 * sums[F1] / (double)count,
                     "total", is_second ? json_integer((json_int_t)count) : NULL);
}

static int by_odds(const void *left, const void *right) {
    double a = ((const Question *)left)->null_odds;
    double b = ((const Question *)right)->null_odds;
    return (a > b) - (a < b);
}

/* Of answering just the questions whose odds are at most a threshold. They are sorted by those. */
static json_t *score_best_threshold(const Question *questions, size_t count, size_t measure) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += questions[i].abstained;
    }
    double best = sum;
    double threshold = questions[0].null_odds - 1;
    for (size_t i = 0; i < count; i++) {
        sum += questions[i].answered[measure] - questions[i].abstained;
        if (sum > best && (i + 1 == count || questions[i + 1].null_odds > questions[i].null_odds)) {
            best = sum;
            threshold = questions[i].null_odds;
        }
    }
    return json_pack("{s:f, s+:f}", NAMES[measure], 100 * best / (double)count, NAMES[measure],
                     "_thresh", threshold);
}

static bool add_scores(json_t *scores, const char *prefix, json_t *own) {
    bool ok = own && json_update_prefixed(scores, prefix, own);
    json_decref(own);
    return ok;
}

bool squad_report(SquadScorer *scorer, json_t *scores, Error *error) {
    Question *questions = BYTES_ITEMS(&scorer->questions, Question);
    size_t count = BYTES_COUNT(&scorer->questions, Question);
    bool ok = add_scores(scores, NULL, score_group(scorer, ALL));
    if (ok && scorer->allows_no_answer && count > 0) {
        qsort(questions, count, sizeof *questions, by_odds);
        ok = add_scores(scores, "HasAns", score_group(scorer, ANSWERABLE)) &&
             add_scores(scores, "NoAns", score_group(scorer, UNANSWERABLE)) &&
             add_scores(scores, "best", score_best_threshold(questions, count, EXACT)) &&
             add_scores(scores, "best", score_best_threshold(questions, count, F1));
    }
    return ok || FAIL_MEMORY(error);
}

void squad_free(SquadScorer *scorer) {
    bytes_free(&scorer->questions);
}
