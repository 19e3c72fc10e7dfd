/* Times the updates alone: without compiling, evaluating and saving. */
#ifndef PACKTRAIN_TRAIN_STEP_CLOCK_H
#define PACKTRAIN_TRAIN_STEP_CLOCK_H

#include "checkpoint/progress.h"
#include "program/engine.h"

typedef struct {
    const Engine *engine;
    /* Set back by the time before a resume, as if the run had never been interrupted. */
    double steps_start;
    double run_start;
    /* Of this process alone. */
    size_t first_step;
    double earlier_step_seconds;
    double busy_start;
} StepClock;

StepClock step_clock_start(const Engine *engine, const TrainingProgress *training);
double step_clock_seconds(const StepClock *clock);

/* Sets the times in `training`, whose totals must be up to date. */
void step_clock_read(const StepClock *clock, TrainingProgress *training);

typedef struct {
    double start;
    double busy_seconds;
} Pause;

/* The time between these two is not counted. The second returns it. */
Pause step_clock_pause(const StepClock *clock);
double step_clock_resume(StepClock *clock, Pause pause);

#endif
