/* Which tokens of a row that is tokenized already may be masked. */
#include "task/mlm/mlm.h"

static bool is_among(int32_t id, const int32_t *ids, size_t count) {
    while (count > 0 && ids[count - 1] != id) {
        count--;
    }
    return count > 0;
}

static bool is_special(const Tokenizer *tokenizer, int32_t id) {
    TokenFrame frame = tokenizer_frame(tokenizer);
    return id == tokenizer_pad_id(tokenizer) || id == tokenizer_mask_id(tokenizer) ||
           is_among(id, frame.before, frame.before_count) ||
           is_among(id, frame.after, frame.after_count);
}

/* "labels" that copy the ids are common, and harmless. */
static bool check_unmasked(const Record *record, Error *error) {
    const json_t *ids = record_field(record, INPUT_IDS);
    const json_t *labels = record_field(record, "labels");
    for (size_t i = 0; json_array_size(labels) == json_array_size(ids) && json_array_get(ids, i);
         i++) {
        double label = json_number_value(json_array_get(labels, i));
        if (label != IGNORE_INDEX && label != json_number_value(json_array_get(ids, i))) {
            return FAIL_INPUT(error,
                              "%s:%zu: item %zu of \"labels\" differs from the id, as if the row "
                              "were masked already; give the ids unmasked and without \"labels\", "
                              "as masks are drawn in each epoch",
                              record->path, record->line, i + 1);
        }
    }
    return true;
}

bool mlm_read_specials(const CellSource *source, json_t **cell, Error *error) {
    const TokenRow *tokens = source->tokens;
    json_t *mask = NULL;
    if (!tokens || source->split == SPLIT_PREDICT) {
        return true;
    }
    bool ok = check_unmasked(source->record, error) &&
              pretokenized_flags(tokens, source->record, SPECIAL_TOKENS_MASK, &mask, error);
    Bytes flags = {0};
    for (size_t i = 0; ok && mask && i < framed_example(&tokens->framed).length; i++) {
        bytes_append(&flags, pretokenized_flag(mask, tokens->first + i) ? "1" : "0", 1);
    }
    *cell = json_take_text(&flags, ok && mask, error);
    return ok && (*cell || !mask);
}

/* Cutting may move tokens, so after it special_tokens_mask no longer lines up. */
bool mlm_mark_spared(MaskedSplit *masked, const Row *row, const Encoding *encoding, Error *error) {
    const char *flags = json_string_value(row->cells[MLM_SPECIALS]);
    Example example = framed_example(&encoding->framed);
    bytes_truncate(&masked->spared, examples_token_count(encoding->examples) * sizeof(bool));
    for (size_t i = 0; i < example.length; i++) {
        bool is_moved = example.tokens[i] != framed_example(&row->tokens->framed).tokens[i];
        BYTES_PUSH(&masked->spared, bool,
                   flags && !is_moved
                       ? flags[i] == '1'
                       : is_special(masked->task->setup.tokenizer, example.tokens[i]));
    }
    return !masked->spared.failed || FAIL_MEMORY(error);
}
