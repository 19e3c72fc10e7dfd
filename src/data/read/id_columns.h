/* The columns that a tokenizer of Transformers adds to a row, which are never its text. */
#ifndef PACKTRAIN_DATA_READ_ID_COLUMNS_H
#define PACKTRAIN_DATA_READ_ID_COLUMNS_H

#include "data/read/reader.h"

#define INPUT_IDS "input_ids"

/* attention_mask and the like. */
bool id_columns_is_companion(const char *name);

/* Warns if taking the text from this column looks like a tokenized row misread. */
void id_columns_check_text(const Record *record, const char *column, Listener listener);

#endif
