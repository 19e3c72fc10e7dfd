/* A row of tests/fixtures/training/cases.json, as a planned run with its reference tensors. */
#ifndef PACKTRAIN_TESTS_PROGRAM_STORED_CASE_H
#define PACKTRAIN_TESTS_PROGRAM_STORED_CASE_H

#include "store/weights.h"
#include "support/tiny_run.h"

typedef struct {
    TinyRun run;
    Weights *reference;
} StoredCase;

/* `flag` is one more, or NULL. */
StoredCase stored_case_open(const json_t *row, const char *flag);
void stored_case_close(StoredCase *stored);

#endif
