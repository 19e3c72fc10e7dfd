/* A sentence's words as tokens, and the windows in which a long one goes through the model. */
#ifndef PACKTRAIN_TASK_WINDOWS_H
#define PACKTRAIN_TASK_WINDOWS_H

#include "task/pretokenized.h"

/* A run of tokens. A word has none if the tokenizer drops its characters. */
typedef struct {
    size_t first;
    size_t count;
} Span;

/* A zeroed Pieces is empty. Splitting again reuses its memory. */
typedef struct {
    Bytes ids;           /* int32_t, without special tokens */
    Bytes spans;         /* Span, for each word */
    TokenFrame frame;    /* empty for a tokenized row that is taken as it is */
    size_t second_start; /* of such a row */
    size_t room;         /* for ids in one example */
} Pieces;

/* `words` is a list of strings. In a tokenized row, each token is a word instead. */
bool pieces_split(Pieces *pieces, const json_t *words, const TokenRow *tokens,
                  const TaskSetup *setup, Error *error);

/* The words are the groups of tokenizer_encode_in_groups. Appends the TextSpan of each. */
bool pieces_split_text(Pieces *pieces, const json_t *text, bool by_token, const TaskSetup *setup,
                       Bytes *places, Error *error);
void pieces_free(Pieces *pieces);

/* Each word is tagged in one window. The words around those are there as context. */
typedef struct {
    size_t first_word, end_word;
    Span tokens;
} PieceWindow;

/* The window that starts tagging at this word. A sentence that fits has only the one at 0. */
PieceWindow pieces_window(const Pieces *pieces, size_t first_word);

/* `tokens` are cut to the room. */
void pieces_frame(const Pieces *pieces, Span tokens, Framed *framed);

#endif
