/* How a task wants its text generated. The meanings are those of Transformers' GenerationConfig. */
#ifndef PACKTRAIN_SEARCH_SETTINGS_H
#define PACKTRAIN_SEARCH_SETTINGS_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LONGEST_TEXT = 16384, MOST_BEAMS = 64, MOST_RETURNED = 1024 }; /* as the flags allow */
enum { MOST_END_TOKENS = 16 };

/* When a search that has as many finished texts as beams ends. */
typedef enum {
    STOP_WHEN_UNLIKELY, /* early_stopping false: no running beam is better at its present length */
    STOP_AT_ONCE,       /* true */
    STOP_WHEN_IMPOSSIBLE, /* "never": nor could it be at any length */
} Stopping;

/* All zero in a search that does not sample. */
typedef struct {
    bool is_on;
    double temperature;
    size_t top_k; /* 0 keeps all */
    double top_p;
    uint64_t seed;
} Sampling;

/* A text follows its prompt, whose last token is its start token. In a model with an encoder the
 * prompt is `start_token` alone. */
typedef struct {
    size_t beams;      /* 1 is greedy, or plain sampling */
    size_t returned;   /* texts for each example */
    size_t max_length; /* with the start token, like the next; at least 2 */
    size_t min_length;
    size_t positions;      /* the most tokens in a prompt and its text together; 0 for any */
    size_t no_repeat_size; /* 0 allows any repeat */
    double repetition_penalty;
    double length_penalty;
    Stopping stopping;
    Sampling sampling;
    bool continues_source; /* the source is the prompt, as the model has no encoder */
    int32_t start_token;
    int32_t end_tokens[MOST_END_TOKENS];
    size_t end_token_count;
    const json_t *bad_words; /* borrowed: lists of ids that no text may hold; or NULL */
    bool forces_end;         /* a text that reaches the limit has `forced_end` for its last token */
    int32_t forced_end;
    bool renormalises; /* the scores are log-probabilities again after all changes */
} SearchSettings;

static inline bool search_ends_at(const SearchSettings *search, int32_t token) {
    bool ends = false;
    for (size_t i = 0; i < search->end_token_count; i++) {
        ends |= search->end_tokens[i] == token;
    }
    return ends;
}

/* One search with beams gives all texts of an example. Without beams each text has its own. */
static inline size_t searches_per_example(const SearchSettings *search) {
    return search->beams > 1 ? 1 : search->returned;
}

#endif
