/* The updates by which layouts are judged, and the rows that each takes at a length. */
#ifndef PACKTRAIN_DATA_BATCH_LAYOUT_SAMPLES_H
#define PACKTRAIN_DATA_BATCH_LAYOUT_SAMPLES_H

#include "data/batch/packer.h"
#include "data/batch/sampler.h"

/* The updates that the layouts will have to hold. */
typedef struct {
    const Dataset *dataset;
    Sampler *sampler;
    size_t steps;
    uint64_t seed; /* of its masks */
} Workload;

typedef struct {
    Examples examples;
    double weight;             /* the updates that it stands for */
    size_t rows[LAYOUT_KINDS]; /* that it needs in the layouts being tried */
    Bytes known_rows;
} Sample;

/* Of some examples. Sums stand for all workloads, and the targets are a second stream's. */
typedef struct {
    size_t longest, longest_target;
    double tokens, target_tokens;
} Lengths;

/* A zeroed Samples is empty. */
typedef struct {
    Sample *at;
    size_t count;
    bool is_partial;     /* some update is not among them */
    double most_weight;  /* of one of them */
    double updates;      /* of all workloads */
    Lengths all;         /* the longest are those of the datasets */
    size_t most_targets; /* of an example of the datasets */
    size_t largest_group;
    size_t value_width;
    bool two_streams;
    Packing packings[LAYOUT_KINDS]; /* room to work in */
} Samples;

bool samples_add(Samples *samples, Workload workload, Error *error);
void samples_free(Samples *samples);

/* Of the sampled examples that a layout holds. */
Lengths samples_held(const Samples *samples, Layout layout);

/* Sets each sample's `rows`, for rows of these lengths in any number. Answers are remembered by the
 * usual layout's lengths, from which the long one's must follow. */
bool samples_count_rows(Samples *samples, Layout usual, Layout long_layout, Error *error);

#endif
