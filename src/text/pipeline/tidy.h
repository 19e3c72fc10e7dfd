/* Removes the spaces that splitting at punctuation leaves in decoded text. */
#ifndef PACKTRAIN_TEXT_TIDY_H
#define PACKTRAIN_TEXT_TIDY_H

#include "base/bytes.h"

typedef enum {
    TIDY_AS_TRANSFORMERS, /* clean_up_tokenization_spaces */
    TIDY_AS_WORDPIECE,    /* the decoder's "cleanup", which has one more rule */
} TidyRules;

/* Changes the text from `start` on. */
void tidy_text(Bytes *text, size_t start, TidyRules rules);

#endif
