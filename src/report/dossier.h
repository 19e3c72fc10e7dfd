/* The files that tell of a run: report.html, the model card and TensorBoard's events. */
#ifndef PACKTRAIN_REPORT_DOSSIER_H
#define PACKTRAIN_REPORT_DOSSIER_H

#include <stdbool.h>

#include "base/event.h"

typedef struct {
    bool tensorboard;
    const char *logging_dir; /* NULL for a folder in output_dir/runs */
    const char *run_name;    /* may be NULL */
} DossierSettings;

typedef struct Dossier Dossier;

/* For one run. Copies the settings. A file that cannot be written is one warning to `warnings`,
 * and never fails the run. NULL when memory runs out. */
Dossier *dossier_new(DossierSettings settings, Listener warnings);

/* Valid until dossier_free, for one thread at a time. It needs EVENT_STATE and EVENT_STEP, and
 * writes nothing before the first EVENT_STATE. */
Listener dossier_listener(Dossier *dossier);

/* Takes NULL. */
void dossier_free(Dossier *dossier);

#endif
