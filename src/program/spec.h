/* All that the programs' text depends on, and the arrays that stay on the devices between them. */
#ifndef PACKTRAIN_PROGRAM_SPEC_H
#define PACKTRAIN_PROGRAM_SPEC_H

#include "data/batch/groups.h"
#include "data/batch/packer.h"
#include "model/objective.h"
#include "optim/optimizer.h"
#include "program/decode.h"
#include "program/shard.h"

/* Each is zeroed if the run has no use for it. */
typedef struct {
    Layout training;
    Layout evaluation;
    GenerationLayout generation;
    bool recomputes;
} Layouts;

typedef struct {
    const Model *model;
    ObjectiveBuilder objective;
    Optimizer optimizer;
    Optimizer head_optimizer;
    bool decays_by_depth; /* each layer has a lower rate than the one above it */
    bool averages;        /* STATE_WEIGHTS is a moving average of STATE_UNAVERAGED */
    DType compute;
    bool is_for_cpu;
    Instructions kernels;
    bool splits_state;   /* each device keeps a part of the moments and the sums */
    size_t weight_parts; /* the devices over which the weights are split, or 0 */
    bool widens_weights; /* they are all in f32, though bf16 would do for some */
    bool recomputes;
    int64_t head_chunk; /* 0 leaves it to model_head_chunk */
    Layout training;
    UpdateSize update;       /* for a joint loss */
    double examples_per_row; /* of `training`, on average. Only estimates read it */
    Layout evaluation;
    GenerationLayout generation;
    Layouts outliers; /* for the examples that those do not hold */
} ProgramSpec;

/* For LAYOUT_LONG, with each long layout that there is in place of the usual one. */
ProgramSpec spec_in_layouts(const ProgramSpec *spec, LayoutKind kind);

const Parameters *spec_parameters(const ProgramSpec *spec);

/* Of a training micro-step, by the family's estimate. */
Cost spec_cost(const ProgramSpec *spec);
bool spec_is_frozen(const ProgramSpec *spec, size_t parameter);
const Optimizer *spec_optimizer(const ProgramSpec *spec, size_t parameter);

/* Whether the run trains, and this parameter is not frozen. */
bool spec_trains(const ProgramSpec *spec, size_t parameter);

/* How a parameter's gradient and moments are divided among the devices, and how its weight is.
 * Those of a split weight are split like it. */
Shard spec_shard(const ProgramSpec *spec, size_t parameter);
Shard spec_weight_shard(const ProgramSpec *spec, size_t parameter);

/* A matrix that does not train is kept in bf16, where that changes no result. */
Shape spec_whole_weight(const ProgramSpec *spec, size_t parameter);

/* Where a parameter is frozen or needs fewer moments than others, a scalar is the placeholder. */
typedef enum {
    STATE_WEIGHTS,    /* those that are evaluated and saved */
    STATE_OPTIMIZER,  /* each parameter's moments, then the count of updates */
    STATE_SUMS,       /* each parameter's gradient, then the loss; differs between devices */
    STATE_SOURCES,    /* the keys and values of the sources in generation */
    STATE_PAST,       /* and those of the tokens so far */
    STATE_SCALE,      /* of the loss; only in fp16 */
    STATE_UNAVERAGED, /* the weights that are trained, in a run that averages them */
    STATE_JOINT,      /* of a joint loss, between the programs of an update */
    STATE_GROUP_COUNT,
} StateGroup;

/* The group that holds a parameter as training reads and changes it. */
StateGroup state_of_training(const ProgramSpec *spec, size_t parameter);

size_t state_moments(const ProgramSpec *spec); /* for each parameter */
size_t state_count(const ProgramSpec *spec, StateGroup group);
Shape state_shape(const ProgramSpec *spec, StateGroup group, size_t index);
int64_t state_bytes(const ProgramSpec *spec, StateGroup group); /* on each device */

#endif
