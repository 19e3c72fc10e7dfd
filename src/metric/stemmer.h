/* Porter's stemmer for English, with the changes that NLTK makes by default. */
#ifndef PACKTRAIN_METRIC_STEMMER_H
#define PACKTRAIN_METRIC_STEMMER_H

#include <stddef.h>

/* Rewrites `size` lower-case ASCII letters and digits in place. Returns the size of the stem,
 * which is never greater. No NUL is read or written. */
size_t stem_word(char *letters, size_t size);

#endif
