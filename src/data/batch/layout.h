/* Chooses the one shape that a split is computed in, by packing samples of it. */
#ifndef PACKTRAIN_DATA_BATCH_LAYOUT_H
#define PACKTRAIN_DATA_BATCH_LAYOUT_H

#include "data/batch/packer.h"
#include "data/batch/sampler.h"

/* Times are in slots: units of what one more token costs outside attention. */
typedef struct {
    size_t devices;
    bool packed;
    size_t batch;            /* the user's, for one device and micro-step */
    size_t slots_allowed;    /* on a device, even if `batch` padded examples would take fewer */
    size_t slots_cap;        /* overrules those two, down to one row; 0 for none */
    size_t length_multiple;  /* that the hardware likes */
    double attention_length; /* the row length at which attention doubles a slot's time */
    double target_time;      /* of a decoder's token, outside attention */
    double micro_step_time;  /* of a micro-step without any slots */
    double split_time;       /* added to an update that takes several micro-steps */
    double program_time;     /* of compiling one more program */
} LayoutRequest;

/* The updates that the layout will have to hold. */
typedef struct {
    const Dataset *dataset;
    Sampler *sampler;
    size_t steps;
    uint64_t seed; /* of its masks */
} Workload;

typedef struct {
    Layout layout;
    double single_share; /* of the sampled updates, those that took one micro-step */
    double micro_steps;  /* their mean */
    double occupancy;
    double time;  /* of them all, in slots */
    bool saw_all; /* the sample was every update */
} LayoutChoice;

/* The layout of least estimated time among those no larger than the user's batch would be if it
 * were padded to the longest example. */
bool layout_choose(const Workload *workloads, size_t count, LayoutRequest request,
                   LayoutChoice *choice, Error *error);

/* The same in steps, for many requests: it samples the workloads once, and remembers its packings.
 */
typedef struct LayoutChooser LayoutChooser;

LayoutChooser *layout_chooser_new(const Workload *workloads, size_t count, Error *error);
bool layout_chooser_run(LayoutChooser *chooser, LayoutRequest request, LayoutChoice *choice,
                        Error *error);
void layout_chooser_free(LayoutChooser *chooser);

#endif
