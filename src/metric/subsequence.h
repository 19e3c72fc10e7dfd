/* Longest common subsequences, in little memory. */
#ifndef PACKTRAIN_METRIC_SUBSEQUENCE_H
#define PACKTRAIN_METRIC_SUBSEQUENCE_H

#include "metric/words.h"

/* Sets marks[i] for each word of `reference` in a longest common subsequence, and clears none.
 * Among several, it takes the one that rouge-score takes. */
bool subsequence_mark(Words reference, Words output, bool *marks, Error *error);

#endif
