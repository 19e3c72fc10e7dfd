#ifndef PACKTRAIN_TESTS_DATA_BATCH_RANDOM_EXAMPLES_H
#define PACKTRAIN_TESTS_DATA_BATCH_RANDOM_EXAMPLES_H

#include "data/batch/examples.h"

/* Lengths from 1 to `longest`, mostly short, as in real text. Every token is its example's index
 * plus 1, and about half the tokens are targets, with their position as label and value. The
 * second half has token type 1. */
Examples random_examples(uint64_t seed, size_t count, size_t longest);

#endif
