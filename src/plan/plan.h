/* What is decided before the first step: how many updates, of which examples, in which shapes. */
#ifndef PACKTRAIN_PLAN_PLAN_H
#define PACKTRAIN_PLAN_PLAN_H

#include "data/batch/layout.h"
#include "plan/settings.h"
#include "program/build.h"

/* The devices to plan for, which need not be present. */
typedef struct {
    Platform platform;
    size_t count;
    bool has_bf16;
    Instructions kernels;
} Hardware;

/* The sources that one layout of generation takes. */
typedef struct {
    size_t count;
    size_t most; /* in one dataset */
    size_t tokens;
    size_t longest;
} Sources;

typedef struct {
    PlanSettings settings;
    PlanInputs inputs;
    ProgramSpec spec;
    Hardware hardware;
    Sources sources[LAYOUT_KINDS];
    int64_t peak; /* bytes on each device, once the compiler has counted them */
    /* The rest is zero when nothing is trained. */
    size_t replicas; /* by which the per-device batch is multiplied */
    size_t global_batch;
    size_t steps;
    Sampler *sampler;       /* copies of a plan share it */
    LayoutChooser *chooser; /* and this, of the training's shape */
    Schedule schedule;
    Schedule head_schedule;
    bool trains_only_head;
    LayoutChoice choice; /* how the updates fall into the training layouts */
    bool fuses;          /* updates of one micro-step use PROGRAM_STEP */
    bool accumulates;    /* the programs for several micro-steps are prepared before step 1 */
} Plan;

/* The examples of an update, as the flags have it. */
size_t plan_global_batch(BatchSize batch, size_t devices);

DType plan_choose_compute(const PlanSettings *settings, Hardware hardware);

/* The fastest plan that the flags allow, whatever memory it takes. Also freezes the parameters.
 * Free it even after a failure. */
bool plan_make(Plan *plan, PlanSettings settings, PlanInputs inputs, Hardware hardware,
               Error *error);
void plan_free(Plan *plan);

/* Each chooses its shapes again, with at most so many token slots on a device, but with room for
 * one example. */
bool plan_shape_training(Plan *plan, size_t slots, Error *error);
bool plan_shape_evaluation(Plan *plan, size_t slots, Error *error);

/* Frees what plan_shape_training needs, once the shape is final. */
void plan_drop_samples(Plan *plan);

/* Whether a program is prepared before step 1. */
bool plan_needs(const Plan *plan, ProgramKind kind);

/* The first such program from `kind` on, in the order of compiling; PROGRAM_COUNT if there is none.
 */
ProgramKind plan_next_program(const Plan *plan, ProgramKind kind);

/* Those that logs and advice speak of: the body's, unless only the head is trained. */
const Optimizer *plan_main_optimizer(const Plan *plan);
const Schedule *plan_main_schedule(const Plan *plan);

/* Whether splitting the optimizer's state would leave less of it on a device. */
bool plan_can_split(const Plan *plan);

/* Splits the weights over the devices. Returns false, and changes nothing, if they are split
 * already or none can be. */
bool plan_split_weights(Plan *plan);

/* Whether PROGRAM_EVALUATE runs on a dataset. It does not if a decoder would have no targets to
 * read. */
bool plan_evaluates(const Dataset *dataset);

/* About how often the run goes over its validation data. */
size_t plan_count_evaluations(const Plan *plan);

/* Scores do not depend on the batch size, so evaluation packs many examples at once, in order. */
Sampler *plan_evaluation_sampler(const Dataset *dataset, Error *error);

#endif
