/* A run of a corpus's rows as examples. By line, each row that is not blank is one. Otherwise all
 * are laid end to end, each within its own special tokens, and cut into blocks. */
#ifndef PACKTRAIN_TASK_CORPUS_BLOCKS_H
#define PACKTRAIN_TASK_CORPUS_BLOCKS_H

#include "data/batch/dataset.h"
#include "data/corpus/corpus.h"

typedef struct {
    CorpusRows rows;
    size_t first_row, end_row;
    TokenFrame frame;
    size_t max_length;
    bool by_line;
    /* If not 0, rows are joined this many at a time, and each group loses what is left after its
     * last whole block. blocks_measure makes it 0 if that would leave no block. */
    size_t group_rows;
    /* Set by blocks_measure. */
    size_t first_filled;
    size_t token_count;
    size_t cut_count;
    size_t skipped_count; /* blank rows, by line */
    size_t dropped_count; /* tokens at the ends of groups */
    Bytes group_firsts;   /* size_t: the index of each group's first block */
} Blocks;

/* The count, longest and content of the first `limit` examples; none if every row is blank. */
Dataset blocks_measure(Blocks *blocks, size_t limit);
void blocks_free(Blocks *blocks);

size_t blocks_length(const Blocks *blocks, size_t index);

/* The row from which a token of an example comes. */
size_t blocks_row_at(const Blocks *blocks, size_t index, size_t position);

/* Hands over an example's tokens in order, a run of text or of special tokens at a time. */
typedef void TakeTokens(void *context, const int32_t *ids, size_t count, bool is_text);
void blocks_read(const Blocks *blocks, size_t index, TakeTokens *take, void *context);

#endif
