/* Single tokens as text, for showing what a model predicts. */
#ifndef PACKTRAIN_TEXT_SPELLING_H
#define PACKTRAIN_TEXT_SPELLING_H

#include <jansson.h>

#include "text/tokenizer.h"

/* A new array with a string for each id: the token without its mark of a word's start or
 * continuation. A token that is only part of a character is U+FFFD. */
json_t *tokenizer_spellings(const Tokenizer *tokenizer, Error *error);

#endif
