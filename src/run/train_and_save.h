/* The training of a run, from its start to the saved model. */
#ifndef PACKTRAIN_RUN_TRAIN_AND_SAVE_H
#define PACKTRAIN_RUN_TRAIN_AND_SAVE_H

#include "checkpoint/resume.h"
#include "run/output_dir.h"
#include "run/run.h"
#include "run/status.h"
#include "train/loop.h"

typedef struct {
    Preparation ready;
    FoldRun *fold; /* or NULL */
    CheckpointSettings checkpoints;
    Stop *stop;
    double deadline;
    Hosts hosts;
    Lock lock;      /* held by the one host that writes */
    Model *resumed; /* owns the setup's */
    Pretrained *pretrained;
    json_t *fingerprint;
    ResumePoint start;
    OutputDir output;
    bool is_planned; /* the plan is expected to fit */
    TrainingProgress training;
    json_t *digests; /* of the final model */
    json_t *results;
    Evaluator evaluator;
    RunStatus status;
} Run;

/* Returns with training.is_interrupted if --max_time has run out, and with ERROR_STOPPED after a
 * request. Either way there is a checkpoint. */
bool train_and_save(Run *run, Error *error);

/* A ConfigWriter for a Task. */
bool run_write_config(const void *context, bool merged, const char *folder, Error *error);

/* For a run whose training is over: takes its state and its history from output_dir. */
void run_restore_progress(Run *run);

/* The update that the run's final weights are from. */
size_t run_final_step(const Run *run);

/* For a run with a trained model whose write has failed. If the disk is full, an old checkpoint
 * makes room, and this returns true. */
bool run_make_room(const Run *run, const Error *failure);

/* Adds a split's results to the run's and, on the host that writes, to the split's file. */
bool run_add_results(const Run *run, Split split, json_t *values, Error *error);

/* Records in output_dir how far the run has come. */
bool run_save_stage(const Run *run, Stage stage, Error *error);

#endif
