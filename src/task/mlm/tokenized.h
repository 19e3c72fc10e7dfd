/* Rows of input_ids as examples for masked language modelling, with masks drawn on demand. */
#ifndef PACKTRAIN_TASK_MLM_TOKENIZED_H
#define PACKTRAIN_TASK_MLM_TOKENIZED_H

#include "task/pretokenized.h"
#include "task/rows.h"

/* A zeroed MlmRows is empty. */
typedef struct {
    Examples examples; /* cut, and without targets */
    Bytes spared;      /* bool, for each of their tokens: whether it is never masked */
    Bytes origins;
} MlmRows;

/* A run of those rows, each an example. */
typedef struct {
    const TaskSetup *setup;
    const MlmRows *rows; /* NULL for a split that is text */
    size_t first_row, end_row;
    bool redraws; /* as in MlmText */
} MlmTokenized;

/* False for a pipe. */
bool mlm_can_read_twice(const TaskSetup *setup, Split split);

/* By the split's first record. A pipe is tokenized only if --text_column_name says so. */
bool mlm_is_tokenized(const TaskSetup *setup, Split split);

/* Reads the split into `rows`, and makes `run` all of them. Without a model, they are not cut. */
bool mlm_tokenized_open(MlmTokenized *run, MlmRows *rows, const TaskSetup *setup, Split split,
                        Error *error);
void mlm_rows_free(MlmRows *rows);

/* The first `limit` examples. Borrows the run. */
Dataset mlm_tokenized_dataset(const MlmTokenized *run, size_t limit, size_t *token_count,
                              size_t *cut_count);

size_t mlm_tokenized_line(const MlmTokenized *run, size_t index);

#endif
