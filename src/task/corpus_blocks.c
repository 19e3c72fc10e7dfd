#include "task/corpus_blocks.h"

#include "base/sizes.h"

static size_t frame_size(const Blocks *blocks) {
    return blocks->frame.before_count + blocks->frame.after_count;
}

static size_t row_size(const Blocks *blocks, size_t row) {
    return blocks->rows.starts[row + 1] - blocks->rows.starts[row];
}

/* Where a row begins among the framed rows. */
static size_t stream_offset(const Blocks *blocks, size_t row) {
    return blocks->rows.starts[row] - blocks->rows.starts[blocks->first_row] +
           (row - blocks->first_row) * frame_size(blocks);
}

static size_t filled_row(const Blocks *blocks, size_t index) {
    return blocks->rows.filled_rows[index];
}

/* The first index in [low, high) whose value is above `bound`, or `high`. */
static size_t first_above(const Blocks *blocks, size_t (*value)(const Blocks *, size_t), size_t low,
                          size_t high, size_t bound) {
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        bool above = value(blocks, middle) > bound;
        low = above ? low : middle + 1;
        high = above ? middle : high;
    }
    return low;
}

static size_t filled_before(const Blocks *blocks, size_t row) {
    return row == 0 ? 0 : first_above(blocks, filled_row, 0, blocks->rows.filled_count, row - 1);
}

static size_t group_first(const Blocks *blocks, size_t group) {
    return BYTES_ITEMS(&blocks->group_firsts, size_t)[group];
}

/* Where a block begins among the framed rows. */
static size_t block_offset(const Blocks *blocks, size_t index) {
    if (blocks->group_rows == 0) {
        return index * blocks->max_length;
    }
    size_t groups = BYTES_COUNT(&blocks->group_firsts, size_t);
    size_t group = first_above(blocks, group_first, 0, groups, index) - 1;
    return stream_offset(blocks, blocks->first_row + group * blocks->group_rows) +
           (index - group_first(blocks, group)) * blocks->max_length;
}

size_t blocks_row_at(const Blocks *blocks, size_t index, size_t position) {
    if (blocks->by_line) {
        return filled_row(blocks, blocks->first_filled + index);
    }
    return first_above(blocks, stream_offset, blocks->first_row, blocks->end_row,
                       block_offset(blocks, index) + position) -
           1;
}

size_t blocks_length(const Blocks *blocks, size_t index) {
    return smaller(blocks->max_length,
                   blocks->by_line
                       ? row_size(blocks, blocks_row_at(blocks, index, 0)) + frame_size(blocks)
                       : stream_offset(blocks, blocks->end_row) - block_offset(blocks, index));
}

void blocks_read(const Blocks *blocks, size_t index, TakeTokens *take, void *context) {
    size_t row = blocks_row_at(blocks, index, 0);
    size_t skip = blocks->by_line ? 0 : block_offset(blocks, index) - stream_offset(blocks, row);
    size_t most = blocks->by_line ? blocks->max_length - frame_size(blocks) : SIZE_MAX;
    for (size_t left = blocks_length(blocks, index); left > 0; row++) {
        const int32_t *runs[] = {blocks->frame.before,
                                 blocks->rows.tokens + blocks->rows.starts[row],
                                 blocks->frame.after};
        size_t counts[] = {blocks->frame.before_count, smaller(row_size(blocks, row), most),
                           blocks->frame.after_count};
        for (size_t i = 0; i < COUNT_OF(runs); i++) {
            size_t skipped = smaller(skip, counts[i]);
            size_t taken = smaller(left, counts[i] - skipped);
            if (taken > 0) {
                take(context, runs[i] + skipped, taken, i == 1);
            }
            skip -= skipped;
            left -= taken;
        }
    }
}

static size_t count_blocks(Blocks *blocks) {
    size_t size = blocks->max_length;
    size_t count = 0;
    for (size_t row = blocks->first_row; blocks->group_rows > 0 && row < blocks->end_row;
         row += blocks->group_rows) {
        size_t end = smaller(row + blocks->group_rows, blocks->end_row);
        BYTES_PUSH(&blocks->group_firsts, size_t, count);
        count += (stream_offset(blocks, end) - stream_offset(blocks, row)) / size;
    }
    size_t tokens = stream_offset(blocks, blocks->end_row);
    if (count == 0 || blocks->group_firsts.failed) {
        blocks->group_rows = 0;
        return (tokens + size - 1) / size;
    }
    blocks->dropped_count = tokens - count * size;
    return count;
}

void blocks_free(Blocks *blocks) {
    bytes_free(&blocks->group_firsts);
}

Dataset blocks_measure(Blocks *blocks, size_t limit) {
    size_t size = blocks->max_length;
    size_t rows = blocks->end_row - blocks->first_row;
    blocks->first_filled = filled_before(blocks, blocks->first_row);
    size_t filled = filled_before(blocks, blocks->end_row) - blocks->first_filled;
    blocks->skipped_count = blocks->by_line ? rows - filled : 0;
    size_t count = blocks->by_line || filled == 0 ? filled : count_blocks(blocks);
    const uint64_t *starts = blocks->rows.starts + blocks->first_row;
    Dataset dataset = {.count = smaller(count, limit),
                       .content = {starts, blocks->rows.tokens + starts[0]},
                       .content_sizes = {(rows + 1) * sizeof *starts,
                                         (starts[rows] - starts[0]) * sizeof(int32_t)}};
    for (size_t i = 0; i < dataset.count; i++) {
        dataset.longest = larger(dataset.longest, blocks_length(blocks, i));
        blocks->token_count += blocks_length(blocks, i);
        blocks->cut_count +=
            blocks->by_line &&
            row_size(blocks, blocks_row_at(blocks, i, 0)) + frame_size(blocks) > size;
    }
    return dataset;
}
