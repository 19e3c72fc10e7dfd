/* Refuses a run, before it compiles, that would replace files which it must keep. */
#ifndef PACKTRAIN_RUN_OVERWRITE_CHECK_H
#define PACKTRAIN_RUN_OVERWRITE_CHECK_H

#include "checkpoint/resume.h"
#include "run/output_dir.h"

/* Inputs are never replaced. The user's other files, and the model that a training starts from,
 * are only with --overwrite_output_dir. */
bool overwrite_check(const OutputDir *output, const ResumePoint *start, Error *error);

#endif
