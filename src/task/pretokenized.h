/* Rows that are tokenized already, as a tokenizer of Transformers leaves them. */
#ifndef PACKTRAIN_TASK_PRETOKENIZED_H
#define PACKTRAIN_TASK_PRETOKENIZED_H

#include "data/read/id_columns.h"
#include "task/framing.h"

/* Whether the record has ids. They are used if they are named, or if there is no text. */
bool tokenized_is_offered(const Record *record);
bool tokenized_names_ids(const char *column); /* takes NULL */

/* Whether a column other than `except` and the masks holds a list of strings. */
bool tokenized_has_words(const Record *record, const json_t *except);

/* A zeroed TokenRow is empty. Reading again reuses its memory. */
typedef struct {
    Framed framed; /* without the padding, and not yet cut */
    size_t first;  /* where those tokens begin in the record's lists */
    size_t padded_length;
} TokenRow;

/* Reads input_ids, attention_mask and token_type_ids. There need not be a model. */
bool tokenized_read(TokenRow *row, const Record *record, const TaskSetup *setup, Error *error);

/* Gives the list in a column, which must have an item for each id, or NULL if there is none. */
bool tokenized_column(const TokenRow *row, const Record *record, const char *name, json_t **list,
                      Error *error);

/* The same for a column of 0 and 1. */
bool tokenized_flags(const TokenRow *row, const Record *record, const char *name, json_t **list,
                     Error *error);
bool tokenized_flag(const json_t *list, size_t index);

/* Reads a decoder's ids, without the -100 after them. An absent column gives none. */
bool tokenized_read_target(Framed *target, const Record *record, const char *name,
                           const TaskSetup *setup, Error *error);

/* Warns if a file's first row looks wrong for the model. Rows that `are_blocks` need not begin and
 * end with special tokens. */
void tokenized_look_over(const TokenRow *row, const Record *record, const TaskSetup *setup,
                         bool are_blocks);

/* The same, after a note that the file's ids are used. */
void tokenized_announce(const TokenRow *row, const Record *record, const TaskSetup *setup,
                        bool are_blocks);

/* An encoder's. Whoever tokenized the rows chose their length, so no default shortens them. */
size_t tokenized_limit(const TaskSetup *setup);

/* Copies the tokens, cut as their text would be. */
bool tokenized_frame(Framed *framed, Example tokens, size_t limit, const TaskSetup *setup,
                     Error *error);

#endif
