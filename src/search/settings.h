/* How a task wants its text generated. The meanings are those of Transformers' GenerationConfig. */
#ifndef PACKTRAIN_SEARCH_SETTINGS_H
#define PACKTRAIN_SEARCH_SETTINGS_H

#include <stddef.h>
#include <stdint.h>

enum { LONGEST_TEXT = 16384, MOST_BEAMS = 64 }; /* as the flags allow */

/* When a search that has as many finished texts as beams ends. */
typedef enum {
    STOP_WHEN_UNLIKELY, /* early_stopping false: no running beam is better at its present length */
    STOP_AT_ONCE,       /* true */
    STOP_WHEN_IMPOSSIBLE, /* "never": nor could it be at any length */
} Stopping;

typedef struct {
    size_t beams;      /* 1 is greedy */
    size_t max_length; /* with the start token, like the next; at least 2 */
    size_t min_length;
    size_t no_repeat_size; /* 0 allows any repeat */
    double length_penalty;
    Stopping stopping;
    int32_t start_token;
    int32_t end_token;
} SearchSettings;

#endif
