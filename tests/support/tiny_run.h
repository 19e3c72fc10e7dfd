/* A planned run of one of the tiny models in tests/fixtures on the sample for its task. */
#ifndef PACKTRAIN_TESTS_SUPPORT_TINY_RUN_H
#define PACKTRAIN_TESTS_SUPPORT_TINY_RUN_H

#include "plan/plan.h"
#include "run/open_model.h"

typedef struct {
    Options *options;
    ModelFiles files;
    Task *task;
    Plan plan;
} TinyRun;

/* `flags` ends with NULL. The model starts without dropout. The evaluation split is the training
 * file too, and with --max_new_tokens so is the test split. */
TinyRun tiny_run_open(const TaskKind *kind, const char *family, const char *const *flags,
                      Hardware hardware);
void tiny_run_close(TinyRun *run);

#endif
