/* From flags to a plan: what a run and `packtrain plan` have in common. */
#ifndef PACKTRAIN_RUN_PREPARE_H
#define PACKTRAIN_RUN_PREPARE_H

#include "plan/fit_memory.h"
#include "program/hosts.h"
#include "run/open_model.h"
#include "task/task.h"

/* What one model after another uses. Each is borrowed, or NULL. */
typedef struct {
    Devices *devices;
    ProgramPool *programs;
    const Task *all_folds;
} Shared;

/* Set the setup's options and listener and zero the rest. Close it even after a failure. */
typedef struct {
    TaskSetup setup;
    Devices *devices; /* or, with --target: */
    Topology *topology;
    ModelFiles files;
    Task *task;
    Plan plan;
    Engine engine;
    MemoryFit fit;
    /* These may be set too. */
    bool rounds_shapes; /* for programs that will serve other inputs */
    Shared shared;
} Preparation;

/* For a command that runs the model, and does not only plan. */
bool preparation_refuse_plan_flags(const Preparation *preparation, const TaskKind *kind,
                                   Error *error);

/* What preparation_check will settle for the training split. */
bool preparation_trains(const Options *options);

/* The quick checks: settles what is to be done, and looks for the files. */
bool preparation_check(Preparation *preparation, const TaskKind *kind, Error *error);

bool preparation_open_devices(Preparation *preparation, Error *error);
const char *preparation_device_kind(const Preparation *preparation);

/* Reads the config, the tokenizer and the data. */
bool preparation_load(Preparation *preparation, const TaskKind *kind, Error *error);

/* Undoes that, so that it can be done again. */
void preparation_unload(Preparation *preparation);

/* Only that part of a plan, for one that runs no program itself. */
void preparation_choose_compute(Preparation *preparation);

/* Makes the plan that should fit by estimate, and shows it. */
bool preparation_plan(Preparation *preparation, Error *error);

/* Fails on every host of a slice unless all have the same programs. */
bool preparation_agree_on_plan(const Preparation *preparation, Hosts *hosts, Error *error);

void preparation_close(Preparation *preparation);

#endif
