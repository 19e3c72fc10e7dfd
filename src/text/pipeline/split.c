#include "text/pipeline/split.h"

/* Takes a piece's parts in order, and holds each back until it is known whether the next joins it.
 */
typedef struct {
    Stage *stage;
    const Split *split;
    Piece piece;
    size_t start, end;
    bool was_match;
} Parts;

static bool joins(SplitBehavior behavior, bool was_match, bool is_match) {
    return (behavior == SPLIT_MERGED_WITH_PREVIOUS && is_match && !was_match) ||
           (behavior == SPLIT_MERGED_WITH_NEXT && was_match && !is_match) ||
           (behavior == SPLIT_CONTIGUOUS && was_match == is_match);
}

static void pass_held(Parts *parts) {
    if (parts->split->behavior != SPLIT_REMOVED || !parts->was_match) {
        stage_pass(parts->stage, parts->piece, parts->start, parts->end);
    }
    parts->start = parts->end;
}

static inline void take_part(Parts *parts, size_t end, bool is_match) {
    is_match = is_match != parts->split->inverts;
    if (!joins(parts->split->behavior, parts->was_match, is_match)) {
        pass_held(parts);
    }
    parts->end = end;
    parts->was_match = is_match;
}

static inline void take_between(Parts *parts, size_t end) {
    if (parts->end < end) {
        take_part(parts, end, false);
    }
}

void split_at_pattern(Stage *stage, Piece piece) {
    Parts parts = {.stage = stage, .split = stage->settings, .piece = piece};
    PatternSearch search = {.pattern = &parts.split->pattern, .text = piece.text};
    while (pattern_search_next(&search)) {
        take_between(&parts, search.start);
        take_part(&parts, search.end, true);
    }
    if (!pattern_search_end(&search)) {
        stage->guard->fault = FAULT_PATTERN;
    }
    take_between(&parts, piece.text.size);
    pass_held(&parts);
}

void split_at_classes(Stage *stage, Piece piece) {
    Parts parts = {.stage = stage, .split = stage->settings, .piece = piece};
    unsigned classes = parts.split->classes;
    for (size_t at = 0, next = 0; at < piece.text.size; at = next) {
        if (unicode_classes(text_next(piece.text, &next)) & classes) {
            take_between(&parts, at);
            take_part(&parts, next, true);
        }
    }
    take_between(&parts, piece.text.size);
    pass_held(&parts);
}

void split_as_bert(Stage *stage, Piece piece) {
    size_t start = 0;
    for (size_t at = 0, next = 0; at < piece.text.size; at = next) {
        unsigned classes = unicode_classes(text_next(piece.text, &next));
        if (classes & (UNICODE_SPACE | UNICODE_PUNCTUATION)) {
            stage_pass(stage, piece, start, at);
            stage_pass(stage, piece, at, classes & UNICODE_PUNCTUATION ? next : at);
            start = next;
        }
    }
    stage_pass(stage, piece, start, piece.text.size);
}
