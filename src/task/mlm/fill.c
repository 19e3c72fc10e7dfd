/* Prediction with a masked language model: filling in the masks that the user wrote. */
#include <string.h>

#include "task/mlm/mlm.h"

enum { LOST_MASKS };

static const char *mask_spelling(const Task *task) {
    return token_spelling(task->spellings, tokenizer_mask_id(task->setup.tokenizer));
}

static const char *find_mask(const char *text, const char *mask) {
    return mask[0] ? strstr(text, mask) : NULL;
}

static size_t count_written(const Task *task, const Row *row) {
    const char *mask = mask_spelling(task);
    const char *text = json_string_value(row->cells[MLM_TEXT]);
    Example given = row->tokens ? framed_example(&row->tokens->framed) : (Example){0};
    size_t count = 0;
    for (text = text ? find_mask(text, mask) : NULL; text;
         text = find_mask(text + strlen(mask), mask)) {
        count++;
    }
    for (size_t i = 0; i < given.length; i++) {
        count += given.tokens[i] == tokenizer_mask_id(task->setup.tokenizer);
    }
    return count;
}

void mlm_target_masks(const Task *task, const Row *row, Encoding *encoding) {
    Example example = framed_example(&encoding->framed);
    for (size_t i = 0; i < example.length; i++) {
        if (example.tokens[i] == tokenizer_mask_id(task->setup.tokenizer)) {
            Target target = {(int32_t)i, NO_LABEL, 0};
            BYTES_PUSH(&encoding->targets, Target, target);
        }
    }
    tally_add(&encoding->counts[LOST_MASKS],
              encoding->framed.cut &&
                  count_written(task, row) > BYTES_COUNT(&encoding->targets, Target),
              row_place(row));
}

bool mlm_check_masks(const Task *task, const Encoding *encoding, Error *error) {
    Tally lost = encoding->counts[LOST_MASKS];
    if (lost.count > 0) {
        event_warning(task->setup.listener,
                      "%s:%zu: the first of the texts with a mask past the cut at %zu tokens, "
                      "which is not filled in; shorten them, or raise --max_seq_length",
                      lost.first.path, lost.first.line, encoding->examples->longest);
    }
    return examples_target_count(encoding->examples) > 0 ||
           FAIL_INPUT(error,
                      "%s: no text holds %s%s, so there is nothing to fill in; to score text, "
                      "give it to `packtrain mlm` as --validation_file",
                      task->setup.options->test_file, mask_spelling(task),
                      lost.count ? " before the cut" : "");
}

/* The text with its masks replaced, and "tokens" and "scores" with an item for each. */
json_t *mlm_predict(const Task *task, RowOutputs outputs, Error *error) {
    const char *mask = mask_spelling(task);
    const Row *row = outputs.row;
    Bytes spelled = {0};
    if (row->tokens && !tokens_spell(task, framed_example(&row->tokens->framed), &spelled, error)) {
        bytes_free(&spelled);
        return NULL;
    }
    const char *rest = row->tokens ? bytes_text(&spelled) : json_string_value(row->cells[MLM_TEXT]);
    Bytes text = {0};
    json_t *tokens = json_array();
    json_t *scores = json_array();
    for (size_t i = 0; i < outputs.count; i++) {
        const float *values = outputs.values + i * MLM_OUTPUT_WIDTH;
        const char *piece = token_spelling(task->spellings, (int32_t)values[MLM_BEST_TOKEN]);
        json_array_append_new(tokens, json_string(piece));
        json_array_append_new(scores, json_real(values[MLM_BEST_PROBABILITY]));
        const char *found = find_mask(rest, mask);
        if (found) {
            bytes_printf(&text, "%.*s%s", (int)(found - rest), rest, piece);
            rest = found + strlen(mask);
        }
    }
    bytes_printf(&text, "%s", rest);
    bytes_free(&spelled);
    bool is_whole = json_array_size(tokens) + json_array_size(scores) == 2 * outputs.count;
    json_t *filled = json_take_text(&text, is_whole, error);
    return json_checked(
        json_pack("{s:o, s:o, s:o}", "text", filled, "tokens", tokens, "scores", scores), error);
}
