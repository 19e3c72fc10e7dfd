/* A corpus as examples for masked language modelling, with masks drawn on demand. */
#ifndef PACKTRAIN_TASK_CORPUS_BLOCKS_H
#define PACKTRAIN_TASK_CORPUS_BLOCKS_H

#include "data/corpus/corpus.h"
#include "task/task.h"

/* A run of a corpus's rows. By line, each that is not blank is an example. Otherwise all are laid
 * end to end, each within its own special tokens, and cut into blocks. */
typedef struct {
    const TaskSetup *setup;
    CorpusRows rows;
    size_t first_row, end_row;
    bool redraws; /* new masks in every epoch; otherwise the same in every run */
    /* Set by mlm_text_dataset. */
    size_t first_filled;
    size_t token_count;
    size_t cut_count;
    size_t skipped_count; /* blank rows, by line */
} MlmText;

/* The first `limit` examples; none if every row is blank. Borrows the text. */
Dataset mlm_text_dataset(MlmText *text, size_t limit);

/* Notes the blank rows that make no example, unless there are none. */
void mlm_report_skipped(const TaskSetup *setup, Split split, size_t count);

/* The row in which an example begins. */
size_t mlm_text_first_row(const MlmText *text, size_t index);

/* The row from which a token of an example comes. */
size_t mlm_text_row_at(const MlmText *text, size_t index, size_t position);

#endif
