/* Where in a record the source and the target are. */
#ifndef PACKTRAIN_TASK_SEQ2SEQ_COLUMNS_H
#define PACKTRAIN_TASK_SEQ2SEQ_COLUMNS_H

#include "task/seq2seq/seq2seq.h"

typedef struct {
    PairNames names; /* owned by the task; a test file may have no target */
    bool is_nested;  /* in a "translation" object */
    bool are_tokens; /* both are lists of ids; a test file may lack the second */
} PairColumns;

bool pair_columns_find(Seq2Seq *seq2seq, Split split, const Record *record, PairColumns *columns,
                       Error *error);

/* The part of the record that has the columns. Its fields are NULL if it has no such part. */
Record pair_columns_holder(PairColumns columns, const Record *record);

#endif
