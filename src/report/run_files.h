/* The files that describe a run: report.html, the model card and TensorBoard's events. */
#ifndef PACKTRAIN_REPORT_RUN_FILES_H
#define PACKTRAIN_REPORT_RUN_FILES_H

#include <stdbool.h>

#include "base/event.h"

typedef struct {
    bool tensorboard;
    const char *logging_dir; /* NULL for a folder in output_dir/runs */
    const char *run_name;    /* may be NULL */
} RunFilesSettings;

typedef struct RunFiles RunFiles;

/* For one run. Copies the settings. A file that cannot be written is one warning to `warnings`,
 * and never fails the run. NULL when memory runs out. */
RunFiles *run_files_new(RunFilesSettings settings, Listener warnings);

/* Valid until run_files_free, for one thread at a time. It needs EVENT_STATE and EVENT_STEP, and
 * writes nothing before the first EVENT_STATE. */
Listener run_files_listener(RunFiles *files);

/* Takes NULL. */
void run_files_free(RunFiles *files);

#endif
