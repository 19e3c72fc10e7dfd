#include "task/pieces.h"

static bool add_word(Pieces *pieces, const json_t *word, size_t limit, const Tokenizer *tokenizer,
                     Error *error) {
    Span span = {BYTES_COUNT(&pieces->tokens, int32_t), 0};
    if (!pieces->cut) {
        if (!tokenizer_encode_word(tokenizer, json_string_value(word), json_string_length(word),
                                   &pieces->tokens, error)) {
            return false;
        }
        pieces->cut = BYTES_COUNT(&pieces->tokens, int32_t) > limit;
        if (pieces->cut) {
            bytes_truncate(&pieces->tokens, limit * sizeof(int32_t));
        }
        span.count = BYTES_COUNT(&pieces->tokens, int32_t) - span.first;
        pieces->vanished += span.count == 0 && !pieces->cut;
    }
    BYTES_PUSH(&pieces->spans, Span, span);
    return true;
}

/* The device would silently use the last row for an id past the table. */
static bool check_ids(const Pieces *pieces, const Model *model, Error *error) {
    for (size_t i = 0; i < BYTES_COUNT(&pieces->tokens, int32_t); i++) {
        int32_t id = BYTES_ITEMS(&pieces->tokens, int32_t)[i];
        if (id >= model->config.vocabulary) {
            return FAIL_INPUT(error,
                              "the tokenizer gives the id %d, but the model has only %d tokens; "
                              "use the model's own tokenizer",
                              id, (int)model->config.vocabulary);
        }
    }
    return true;
}

bool pieces_split(Pieces *pieces, Sentence sentence, const TaskSetup *setup, Error *error) {
    bytes_truncate(&pieces->tokens, 0);
    bytes_truncate(&pieces->spans, 0);
    pieces->cut = false;
    pieces->vanished = 0;
    TokenFrame frame = tokenizer_frame(setup->tokenizer);
    bytes_append(&pieces->tokens, frame.before, frame.before_count * sizeof(int32_t));
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(sentence.words); i++) {
        ok = add_word(pieces, json_array_get(sentence.words, i),
                      setup->max_length - frame.after_count, setup->tokenizer, error);
    }
    bytes_append(&pieces->tokens, frame.after, frame.after_count * sizeof(int32_t));
    if (!ok || !check_ids(pieces, setup->model, error)) {
        error_prefix(error, "%s:%zu: ", sentence.record->path, sentence.record->line);
        return false;
    }
    return pieces->tokens.failed || pieces->spans.failed ? FAIL_MEMORY(error) : true;
}

void pieces_free(Pieces *pieces) {
    bytes_free(&pieces->tokens);
    bytes_free(&pieces->spans);
}
