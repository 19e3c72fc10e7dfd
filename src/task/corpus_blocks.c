#include "task/corpus_blocks.h"

#include "base/sizes.h"
#include "task/mlm/masks.h"

static size_t frame_size(const MlmText *text) {
    TokenFrame frame = tokenizer_frame(text->setup->tokenizer);
    return frame.before_count + frame.after_count;
}

static size_t row_size(const MlmText *text, size_t row) {
    return text->rows.starts[row + 1] - text->rows.starts[row];
}

/* Where a row begins among the text's framed rows. */
static size_t stream_offset(const MlmText *text, size_t row) {
    return text->rows.starts[row] - text->rows.starts[text->first_row] +
           (row - text->first_row) * frame_size(text);
}

static size_t filled_row(const MlmText *text, size_t index) {
    return text->rows.filled_rows[index];
}

/* The first index in [low, high) whose value is above `bound`, or `high`. */
static size_t first_above(const MlmText *text, size_t (*value)(const MlmText *, size_t), size_t low,
                          size_t high, size_t bound) {
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        bool above = value(text, middle) > bound;
        low = above ? low : middle + 1;
        high = above ? middle : high;
    }
    return low;
}

static size_t filled_before(const MlmText *text, size_t row) {
    return row == 0 ? 0 : first_above(text, filled_row, 0, text->rows.filled_count, row - 1);
}

size_t mlm_text_row_at(const MlmText *text, size_t index, size_t position) {
    if (text->setup->options->line_by_line) {
        return filled_row(text, text->first_filled + index);
    }
    return first_above(text, stream_offset, text->first_row, text->end_row,
                       index * text->setup->max_length + position) -
           1;
}

size_t mlm_text_first_row(const MlmText *text, size_t index) {
    return mlm_text_row_at(text, index, 0);
}

static size_t line_length(const void *source, size_t index) {
    const MlmText *text = source;
    return smaller(row_size(text, mlm_text_first_row(text, index)) + frame_size(text),
                   text->setup->max_length);
}

static size_t block_length(const void *source, size_t index) {
    const MlmText *text = source;
    size_t size = text->setup->max_length;
    return smaller(size, stream_offset(text, text->end_row) - index * size);
}

/* Copies what lies in the window [skip, skip + limit) of all that passes through it. */
typedef struct {
    Masking masking;
    size_t skip;
    size_t limit;
} Window;

static void pass(Window *window, const int32_t *ids, size_t count, bool maskable) {
    size_t skipped = smaller(window->skip, count);
    size_t taken = smaller(window->limit, count - skipped);
    if (taken > 0) {
        masking_add(&window->masking, ids + skipped, taken, maskable);
    }
    window->skip -= skipped;
    window->limit -= taken;
}

static void pass_row(Window *window, const MlmText *text, size_t row, size_t most) {
    TokenFrame frame = tokenizer_frame(text->setup->tokenizer);
    pass(window, frame.before, frame.before_count, false);
    pass(window, text->rows.tokens + text->rows.starts[row], smaller(row_size(text, row), most),
         true);
    pass(window, frame.after, frame.after_count, false);
}

static Window open_window(const MlmText *text, size_t index, uint64_t epoch_key, size_t length) {
    return (Window){.masking =
                        masking_start(text->setup, text->redraws ? epoch_key : 0, index, length),
                    .limit = length};
}

static bool draw_line(const void *source, size_t index, uint64_t epoch_key, Examples *into,
                      Error *error) {
    const MlmText *text = source;
    Window window = open_window(text, index, epoch_key, line_length(text, index));
    pass_row(&window, text, mlm_text_first_row(text, index),
             text->setup->max_length - frame_size(text));
    return masking_finish(&window.masking, index, into, error);
}

static bool draw_block(const void *source, size_t index, uint64_t epoch_key, Examples *into,
                       Error *error) {
    const MlmText *text = source;
    size_t start = index * text->setup->max_length;
    size_t row = mlm_text_first_row(text, index);
    Window window = open_window(text, index, epoch_key, block_length(text, index));
    window.skip = start - stream_offset(text, row);
    for (; window.limit > 0; row++) {
        pass_row(&window, text, row, SIZE_MAX);
    }
    return masking_finish(&window.masking, index, into, error);
}

Dataset mlm_text_dataset(MlmText *text, size_t limit) {
    size_t size = text->setup->max_length;
    bool by_line = text->setup->options->line_by_line;
    text->first_filled = filled_before(text, text->first_row);
    size_t filled = filled_before(text, text->end_row) - text->first_filled;
    text->skipped_count = by_line ? text->end_row - text->first_row - filled : 0;
    size_t count =
        by_line || filled == 0 ? filled : (stream_offset(text, text->end_row) + size - 1) / size;
    Dataset dataset = {.count = smaller(count, limit),
                       .source = text,
                       .length = by_line ? line_length : block_length,
                       .draw = by_line ? draw_line : draw_block};
    const uint64_t *starts = text->rows.starts + text->first_row;
    size_t rows = text->end_row - text->first_row;
    dataset.content[0] = starts;
    dataset.content_sizes[0] = (rows + 1) * sizeof *starts;
    dataset.content[1] = text->rows.tokens + starts[0];
    dataset.content_sizes[1] = (starts[rows] - starts[0]) * sizeof *text->rows.tokens;
    for (size_t i = 0; i < dataset.count; i++) {
        size_t length = dataset.length(text, i);
        dataset.longest = length > dataset.longest ? length : dataset.longest;
        text->token_count += length;
        text->cut_count +=
            by_line && row_size(text, mlm_text_first_row(text, i)) + frame_size(text) > size;
    }
    dataset.most_targets = masking_most(text->setup, dataset.longest);
    return dataset;
}

void mlm_report_skipped(const TaskSetup *setup, Split split, size_t count) {
    const char *file = split_info(setup->options, split).file;
    if (count > 0) {
        event_note(setup->listener, "%s: skipped %zu blank row%s",
                   file ? file : "The held-out text", count, count == 1 ? "" : "s");
    }
}
