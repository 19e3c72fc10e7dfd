/* What BLEU and ROUGE score: a generated text and the texts it should resemble. */
#ifndef PACKTRAIN_METRIC_TEXTS_H
#define PACKTRAIN_METRIC_TEXTS_H

#include <stddef.h>

/* All UTF-8. There is at least one reference; the number may vary between texts. */
typedef struct {
    const char *output;
    const char *const *references;
    size_t reference_count;
} ScoredText;

#endif
