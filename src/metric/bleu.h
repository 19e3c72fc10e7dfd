/* Corpus BLEU as sacrebleu gives it by default: 13a tokens, case kept, exponential smoothing. */
#ifndef PACKTRAIN_METRIC_BLEU_H
#define PACKTRAIN_METRIC_BLEU_H

#include "base/error.h"
#include "metric/texts.h"

/* From 0 to 100. It is 0 when no word matches, and when no output has four words. */
bool bleu_score(const ScoredText *texts, size_t count, double *bleu, Error *error);

#endif
