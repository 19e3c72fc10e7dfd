#include "task/windows.h"

#include "base/sizes.h"

/* Each window gets the special tokens of a row that is too long, so they are words without a
 * token of their own. */
static bool take_tokens(Pieces *pieces, const TokenRow *tokens, const TaskSetup *setup,
                        Error *error) {
    Example row = framed_example(&tokens->framed);
    size_t limit = pretokenized_limit(setup);
    if (row.length > limit && row.second_start > 0) {
        return FAIL_INPUT(error,
                          "a pair of texts cannot go in windows, and its %zu tokens are "
                          "more than %zu; truncate it when tokenizing",
                          row.length, limit);
    }
    bool reframes = row.length > limit && tokens_are_framed(row, pieces->frame);
    pieces->frame = reframes ? pieces->frame : (TokenFrame){0};
    pieces->second_start = row.second_start;
    pieces->room = limit - pieces->frame.before_count - pieces->frame.after_count;
    Example inner = tokens_unframed(row, pieces->frame);
    bytes_append(&pieces->ids, inner.tokens, inner.length * sizeof *inner.tokens);
    for (size_t i = 0, first = 0; i < row.length; i++) {
        Span span = {first, i >= pieces->frame.before_count && first < inner.length};
        first += span.count;
        BYTES_PUSH(&pieces->spans, Span, span);
    }
    return pieces->ids.failed || pieces->spans.failed ? FAIL_MEMORY(error) : true;
}

static void clear(Pieces *pieces, const TaskSetup *setup) {
    bytes_truncate(&pieces->ids, 0);
    bytes_truncate(&pieces->spans, 0);
    pieces->frame = tokenizer_frame(setup->tokenizer);
    pieces->room = setup->max_length - pieces->frame.before_count - pieces->frame.after_count;
    pieces->second_start = 0;
}

static bool check(const Pieces *pieces, const TaskSetup *setup, Error *error) {
    return pieces->ids.failed || pieces->spans.failed
               ? FAIL_MEMORY(error)
               : tokens_check(BYTES_ITEMS(&pieces->ids, int32_t),
                              BYTES_COUNT(&pieces->ids, int32_t), setup->model, error);
}

bool pieces_split(Pieces *pieces, const json_t *words, const TokenRow *tokens,
                  const TaskSetup *setup, Error *error) {
    clear(pieces, setup);
    if (tokens) {
        return take_tokens(pieces, tokens, setup, error);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(words); i++) {
        const json_t *word = json_array_get(words, i);
        Span span = {BYTES_COUNT(&pieces->ids, int32_t), 0};
        ok = tokenizer_encode_word(setup->tokenizer, json_string_value(word),
                                   json_string_length(word), &pieces->ids, error);
        span.count = BYTES_COUNT(&pieces->ids, int32_t) - span.first;
        BYTES_PUSH(&pieces->spans, Span, span);
    }
    return ok && check(pieces, setup, error);
}

bool pieces_split_text(Pieces *pieces, const json_t *text, bool by_token, const TaskSetup *setup,
                       Bytes *places, Error *error) {
    Bytes groups = {0};
    clear(pieces, setup);
    bool ok = tokenizer_encode_in_groups(setup->tokenizer, json_string_value(text),
                                         json_string_length(text), by_token, &pieces->ids, &groups,
                                         error);
    for (size_t i = 0, first = 0; ok && i < BYTES_COUNT(&groups, TokenGroup); i++) {
        TokenGroup group = BYTES_ITEMS(&groups, TokenGroup)[i];
        Span span = {first, group.count};
        first += group.count;
        BYTES_PUSH(&pieces->spans, Span, span);
        BYTES_PUSH(places, TextSpan, group.span);
    }
    bytes_free(&groups);
    return ok && (places->failed ? FAIL_MEMORY(error) : check(pieces, setup, error));
}

void pieces_free(Pieces *pieces) {
    bytes_free(&pieces->ids);
    bytes_free(&pieces->spans);
}

/* Where a word's tokens begin; past the last word, where all end. */
static size_t offset(const Pieces *pieces, size_t word) {
    return word < BYTES_COUNT(&pieces->spans, Span) ? BYTES_ITEMS(&pieces->spans, Span)[word].first
                                                    : BYTES_COUNT(&pieces->ids, int32_t);
}

/* Up to a quarter of a window on each side is context. It begins and ends between words, unless
 * one word alone is too long. */
PieceWindow pieces_window(const Pieces *pieces, size_t first_word) {
    size_t words = BYTES_COUNT(&pieces->spans, Span);
    size_t context = pieces->room / 4;
    size_t start = first_word;
    while (start > 0 && offset(pieces, first_word) - offset(pieces, start - 1) <= context &&
           offset(pieces, first_word + 1) - offset(pieces, start - 1) <= pieces->room) {
        start--;
    }
    size_t end = first_word + (first_word < words);
    while (end < words && offset(pieces, end + 1) - offset(pieces, start) <= pieces->room) {
        end++;
    }
    size_t end_word = end;
    while (end < words && end_word > first_word + 1 &&
           offset(pieces, end) - offset(pieces, end_word - 1) <= context) {
        end_word--;
    }
    size_t count = offset(pieces, end) - offset(pieces, start);
    return (PieceWindow){
        first_word, end_word, {offset(pieces, start), count < pieces->room ? count : pieces->room}};
}

void pieces_frame(const Pieces *pieces, Span tokens, Framed *framed) {
    TokenFrame frame = pieces->frame;
    bytes_truncate(&framed->tokens, 0);
    bytes_append(&framed->tokens, frame.before, frame.before_count * sizeof(int32_t));
    if (tokens.count > 0) {
        bytes_append(&framed->tokens, BYTES_ITEMS(&pieces->ids, int32_t) + tokens.first,
                     smaller(tokens.count, pieces->room) * sizeof(int32_t));
    }
    bytes_append(&framed->tokens, frame.after, frame.after_count * sizeof(int32_t));
    framed->second_start = pieces->second_start;
}
