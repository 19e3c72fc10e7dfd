/* Where checkpoints go, which are kept, and whether a run resumes from one. All is borrowed. */
#ifndef PACKTRAIN_CHECKPOINT_SETTINGS_H
#define PACKTRAIN_CHECKPOINT_SETTINGS_H

#include "base/event.h"

typedef struct {
    const char *output_dir;
    size_t limit;          /* on the number of checkpoints, or 0 */
    double seconds_apart;  /* of the safety checkpoints, or 0 for none */
    bool saves_only_model; /* without the optimizer's state */
    bool keeps_best;
    bool merges; /* the adapter into the final model */

    const char *model;       /* the name or folder that the run starts from, or NULL */
    const char *resume_from; /* a folder, "true" for the newest in output_dir, or NULL */
    bool restarts;           /* whatever output_dir holds */
    bool overwrites;         /* a run in output_dir that is finished or differs */
    Listener listener;
} CheckpointSettings;

#endif
