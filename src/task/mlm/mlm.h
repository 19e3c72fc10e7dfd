/* Masked language modelling: what the task's files share. */
#ifndef PACKTRAIN_TASK_MLM_MLM_H
#define PACKTRAIN_TASK_MLM_MLM_H

#include "task/corpus_split.h"

/* A row's cells: its text or, if it is tokenized, a string with a 1 for each special token. */
enum { MLM_TEXT = ROLE_INPUT, MLM_SPECIALS };

/* An Objective's outputs. */
enum { MLM_IS_RIGHT, MLM_BEST_TOKEN, MLM_BEST_PROBABILITY, MLM_OUTPUT_WIDTH };

/* A split whose masks are drawn on demand, over a corpus or over the task's examples. */
typedef struct {
    const Task *task;
    Split split;
    const Blocks *blocks; /* unless the rows are tokenized */
    Bytes spared;         /* bool, for each token of tokenized rows: whether it is never masked */
} MaskedSplit;

typedef struct {
    Task task;
    CorpusSplit corpora[SPLIT_PREDICT];
    MaskedSplit splits[SPLIT_PREDICT];
    size_t inspected_rows;
    size_t inspected_examples;
} Mlm;

/* pretokenized.c */
bool mlm_read_specials(const CellSource *source, json_t **cell, Error *error);
bool mlm_mark_spared(MaskedSplit *masked, const Row *row, const Encoding *encoding, Error *error);

/* dataset.c. Gives the Dataset of a split's unmasked examples the functions that mask them. */
Dataset mlm_dataset(MaskedSplit *masked, Dataset unmasked);

/* Adds the example at `place` with the masks of example `index`, which only inspect tells apart. */
bool mlm_draw(const MaskedSplit *masked, size_t place, size_t index, uint64_t epoch_key,
              Examples *into, Error *error);
bool mlm_show(Task *task, Split split, const Row *row, json_t *lines, Error *error);

/* fill.c */
void mlm_target_masks(const Task *task, const Row *row, Encoding *encoding);
bool mlm_check_masks(const Task *task, const Encoding *encoding, Error *error);
json_t *mlm_predict(const Task *task, RowOutputs outputs, Error *error);

/* findings.c */
bool mlm_examine(const Task *task, Split split, Outputs outputs, json_t *findings, Error *error);
bool mlm_metric_arrays(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                       Error *error);

#endif
