/* Checks that the tests of all weight formats share. */
#ifndef PACKTRAIN_TESTS_WEIGHT_CHECKS_H
#define PACKTRAIN_TESTS_WEIGHT_CHECKS_H

#include "store/weights.h"

extern Error weights_error; /* of the last check */

Weights *open_folder(const char *path);

/* Both are fixtures. `integer_type` is what the format calls the type of position_ids. */
void assert_reads(const char *folder, const char *expected_file, const char *integer_type);

/* These take a scratch folder. */
void assert_refused(const char *folder, const char *file, const char *reason);
bool reads_or_refuses(const char *folder); /* reads every tensor; returns whether it opened */

#endif
