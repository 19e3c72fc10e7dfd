/* ROUGE as rouge-score gives it with stemming. */
#ifndef PACKTRAIN_METRIC_ROUGE_H
#define PACKTRAIN_METRIC_ROUGE_H

#include "base/error.h"
#include "metric/texts.h"

/* Mean F-measures, from 0 to 100 and unrounded. */
typedef struct {
    double rouge1;
    double rouge2;
    double rougeL;
    double rougeLsum;
} Rouge;

/* Each measure takes each text's best reference. With no texts, all are 0. */
bool rouge_score(const ScoredText *texts, size_t count, Rouge *rouge, Error *error);

/* ROUGE sees ASCII letters and digits only. This is false when they do not outnumber the
 * characters outside ASCII, as in an empty text or one in Greek that mentions a year. */
bool rouge_can_read(const char *text);

#endif
