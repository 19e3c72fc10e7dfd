/* The patterns of a tokenizer.json: plain strings, and regular expressions as the tokenizers
 * package understands them. */
#ifndef PACKTRAIN_TEXT_PATTERN_H
#define PACKTRAIN_TEXT_PATTERN_H

#include "base/bytes.h"
#include "text/common/unicode.h"

/* Read-only once compiled, so threads may share it. */
typedef struct {
    Text literal; /* borrowed, and not empty; it counts when `code` is NULL */
    struct pcre2_real_code_8 *code;
    bool has_jit; /* calling it directly saves much on short matches */
} Pattern;

/* Refuses what would mean something else here than in the package. A NUL follows `expression`. */
bool pattern_compile(Pattern *pattern, Text expression, Error *error);
void pattern_free(Pattern *pattern);

/* Start with only `pattern` and `text` set, and end with pattern_search_end. */
typedef struct {
    const Pattern *pattern;
    Text text;
    size_t start, end; /* of the match */
    bool has_matched;
    bool failed; /* without memory, or at a limit of PCRE2 */
    struct pcre2_real_match_data_8 *match;
    Bytes respelled;
} PatternSearch;

/* Finds the matches from left to right, without overlaps. False after the last. */
bool pattern_search_next(PatternSearch *search);

/* False if the search failed. */
bool pattern_search_end(PatternSearch *search);

#endif
