/* A sentence's words as one run of tokens. */
#ifndef PACKTRAIN_TASK_PIECES_H
#define PACKTRAIN_TASK_PIECES_H

#include "task/sentences.h"

/* A word's tokens. It has none if the tokenizer drops its characters, or if it was cut off. */
typedef struct {
    size_t first;
    size_t count;
} Span;

/* A zeroed Pieces is empty. Splitting again reuses its memory. */
typedef struct {
    Bytes tokens; /* int32_t, with the special tokens, and no more than the setup's limit */
    Bytes spans;  /* Span, for each word */
    bool cut;
    size_t vanished; /* words without tokens before the cut */
} Pieces;

bool pieces_split(Pieces *pieces, Sentence sentence, const TaskSetup *setup, Error *error);
void pieces_free(Pieces *pieces);

#endif
