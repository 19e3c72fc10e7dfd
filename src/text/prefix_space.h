#ifndef PACKTRAIN_TEXT_PREFIX_SPACE_H
#define PACKTRAIN_TEXT_PREFIX_SPACE_H

#include "base/error.h"

/* Turns on add_prefix_space in a saved byte-level tokenizer, so that AutoTokenizer encodes split
 * words as tokenizer_encode_word did. Other tokenizers are left as they are. */
bool prefix_space_turn_on(const char *folder, Error *error);

#endif
