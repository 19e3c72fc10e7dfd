/* Chooses the shape that a split is computed in, and a second one for its outliers if that pays,
 * by packing samples of it. */
#ifndef PACKTRAIN_DATA_BATCH_LAYOUT_H
#define PACKTRAIN_DATA_BATCH_LAYOUT_H

#include "data/batch/layout_samples.h"

#define OUTLIERS_BY_TIME SIZE_MAX

/* Estimates are rough, so a second shape must bring the time below this share of one shape's. */
#define SECOND_SHAPE_SHARE 0.9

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
    double split_share;      /* of each of its micro-steps, added likewise */
    double program_time;     /* of compiling one more program */
    double long_shape_time;  /* of compiling for a second shape */
    /* Of the usual rows, if some examples are longer. Or 0 for one shape, or OUTLIERS_BY_TIME. */
    size_t outlier_length;
} LayoutRequest;

typedef struct {
    Layout layout;
    Layout long_layout;
    double single_share;     /* of the sampled updates, those that took one usual micro-step */
    double micro_steps;      /* their mean, in both layouts */
    double long_micro_steps; /* the long layout's part of that */
    double occupancy;
    double time;      /* of them all, in slots */
    double long_time; /* the long layout's part of that */
    bool saw_all;     /* the sample was every update */
} LayoutChoice;

/* The layouts of least estimated time among those no larger than the user's batch would be if it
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
