/* Where the sentences of an English text end, for ROUGE-Lsum. docs/seq2seq.md has the rule. */
#ifndef PACKTRAIN_METRIC_SENTENCES_H
#define PACKTRAIN_METRIC_SENTENCES_H

#include <stddef.h>

/* The bytes of the first sentence and of the white space character that ends it. It is 0 only for
 * an empty text. */
size_t sentence_size(const char *text);

#endif
