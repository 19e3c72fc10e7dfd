/* Rows that are tokenized already, as a tokenizer of Transformers leaves them. */
#ifndef PACKTRAIN_TASK_PRETOKENIZED_H
#define PACKTRAIN_TASK_PRETOKENIZED_H

#include "data/read/reader.h"
#include "task/framing.h"

#define INPUT_IDS "input_ids"
#define ATTENTION_MASK "attention_mask"
#define TOKEN_TYPES "token_type_ids"
#define SPECIAL_TOKENS_MASK "special_tokens_mask"

bool pretokenized_names_ids(const char *column); /* takes NULL */

/* Whether it is one of those four, which are never a row's text or label. */
bool pretokenized_has_column(const char *column);

/* A zeroed TokenRow is empty. Reading again reuses its memory. */
typedef struct {
    Framed framed; /* without the padding, and not yet cut */
    size_t first;  /* where those tokens begin in the record's lists */
    size_t padded_length;
} TokenRow;

/* Reads input_ids, attention_mask and token_type_ids. There need not be a model. */
bool pretokenized_read(TokenRow *row, const Record *record, const TaskSetup *setup, Error *error);

/* Gives the list in a column, which must have an item for each id, or NULL if there is none. */
bool pretokenized_column(const TokenRow *row, const Record *record, const char *name, json_t **list,
                         Error *error);

/* The same for a column of 0 and 1. */
bool pretokenized_flags(const TokenRow *row, const Record *record, const char *name, json_t **list,
                        Error *error);
bool pretokenized_flag(const json_t *list, size_t index);

/* A new array of a decoder's ids, without the -100 after them. An absent column gives none. */
json_t *pretokenized_read_target(const Record *record, const char *name, const Model *model,
                                 Error *error);

/* Warns if a file's first row looks wrong for the model. Rows that `are_blocks` need not begin and
 * end with special tokens. */
void pretokenized_look_over(const TokenRow *row, const Record *record, const Tokenizer *tokenizer,
                            bool are_blocks, Listener listener);

/* An encoder's. Whoever tokenized the rows chose their length, so no default shortens them. */
size_t pretokenized_limit(const TaskSetup *setup);

/* Copies the tokens, cut as their text would be. */
bool pretokenized_frame(Framed *framed, Example tokens, size_t limit, const TaskSetup *setup,
                        Error *error);

#endif
