/* What is decided before the first step: how many updates, of which examples, in which shapes. */
#ifndef PACKTRAIN_TRAIN_PLAN_H
#define PACKTRAIN_TRAIN_PLAN_H

#include "data/sampler.h"
#include "optim/schedule.h"
#include "train/programs.h"

/* The devices to plan for, which need not be present. */
typedef struct {
    Platform platform;
    size_t count;
    bool has_bf16;
} Hardware;

typedef struct {
    Blueprint blueprint;
    /* The rest is zero when nothing is trained. */
    size_t replicas; /* by which the per-device batch is multiplied */
    size_t global_batch;
    size_t steps;
    Sampler *sampler;
    Schedule schedule;
    bool fuses;  /* updates of one micro-step use PROGRAM_STEP */
    bool splits; /* PROGRAM_ACCUMULATE and PROGRAM_UPDATE are prepared before step 1 */
} Plan;

/* Free it even after a failure. */
bool plan_make(Plan *plan, const Task *task, Hardware hardware, Error *error);
void plan_free(Plan *plan);

void plan_describe(const Plan *plan);

/* Whether PROGRAM_EVALUATE runs on a split. Without targets a decoder has nothing to be given. */
bool plan_evaluates(const Task *task, Split split);

/* Evaluation has no batch meaning to keep, so it packs long runs of examples, in input order. */
Sampler *plan_evaluation_sampler(const Dataset *dataset, Error *error);

#endif
