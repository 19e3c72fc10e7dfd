/* What a plan is made from. Everything is borrowed for the life of the plan. */
#ifndef PACKTRAIN_PLAN_SETTINGS_H
#define PACKTRAIN_PLAN_SETTINGS_H

#include "base/event.h"
#include "data/batch/layout.h"
#include "model/model.h"
#include "model/objective.h"
#include "optim/optimizer.h"
#include "optim/schedule.h"
#include "search/settings.h"

/* A choice that is the plan's to make, unless a flag makes it. */
typedef enum { TOGGLE_AUTO, TOGGLE_OFF, TOGGLE_ON } Toggle;

typedef enum { INTERVAL_NEVER, INTERVAL_STEPS, INTERVAL_EPOCH } IntervalKind;

typedef struct {
    IntervalKind kind;
    double steps; /* below 1, a share of the run */
} Interval;

typedef struct {
    Interval log, evaluate, save;
    bool logs_first_step;
    bool evaluates_on_start;
    double evaluation_delay; /* in the unit of `evaluate` */
} Intervals;

typedef struct {
    size_t per_device;
    size_t accumulation;
    size_t replicas; /* by which the batch is multiplied; 0 for the number of devices */
} BatchSize;

typedef struct {
    BatchSize batch;
    size_t evaluation_batch; /* on each device */
    bool is_evaluation_batch_given;
    bool packs;
    size_t outlier_length;    /* as in LayoutRequest */
    SamplerSettings sampling; /* but for its batch */
    uint64_t seed;            /* of masks and dropout */
    size_t max_steps;         /* 0 leaves the length to the epochs */
    double epochs;
    Intervals intervals;
    OptimizerFlags optimizer;
    ScheduleFlags schedule;
    const char *freeze;   /* as in --freeze, or NULL */
    double layer_decay;   /* of the rate; 0 or 1 for none */
    double average_decay; /* 0 for no average of the weights */
    bool fp16;
    Toggle bf16;
    Toggle splits_state, splits_weights;
    Toggle recomputes;
    int64_t memory_limit; /* bytes on each device, or 0 */
} PlanSettings;

/* The validation data and the test data. */
enum { EVALUATION_DATASETS = 2 };

/* A dataset that the run has no use for is NULL. */
typedef struct {
    Model *model;
    ObjectiveBuilder objective;
    const Dataset *training;
    const char *training_file; /* for messages */
    const Dataset *evaluated[EVALUATION_DATASETS];
    const Dataset *generated[EVALUATION_DATASETS]; /* those of them for which text is generated */
    /* NULL, or the rows of all folds. The shapes then depend on these and on no one fold. */
    const Dataset *all_folds;
    SearchSettings search;
    size_t resumed_batch; /* the global batch of the run that is resumed, or 0 */
    Listener listener;
} PlanInputs;

#endif
