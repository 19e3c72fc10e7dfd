#include "train/step_clock.h"

#include <math.h>

#include "base/clock.h"

/* Stands still while programs are compiled or loaded. */
static double running_seconds(const Engine *engine) {
    return clock_seconds() - engine->stats.compile_seconds - engine->stats.load_seconds;
}

StepClock step_clock_start(const Engine *engine, const TrainingProgress *training) {
    return (StepClock){.engine = engine,
                       .steps_start = running_seconds(engine) - training->step_seconds,
                       .run_start = clock_seconds() - training->runtime,
                       .first_step = training->totals.steps,
                       .earlier_step_seconds = training->step_seconds,
                       .busy_start = devices_busy_seconds(engine->devices)};
}

double step_clock_seconds(const StepClock *clock) {
    return fmax(running_seconds(clock->engine) - clock->steps_start, 1e-9);
}

static double host_wait_share(const StepClock *clock) {
    double busy = devices_busy_seconds(clock->engine->devices) - clock->busy_start;
    return fmax(1 - busy / (step_clock_seconds(clock) - clock->earlier_step_seconds), 0);
}

void step_clock_read(const StepClock *clock, TrainingProgress *training) {
    training->step_seconds = step_clock_seconds(clock);
    training->runtime = clock_seconds() - clock->run_start;
    training->has_timed_devices = training->totals.steps > clock->first_step;
    training->host_wait_share = training->has_timed_devices ? host_wait_share(clock) : 0;
}

Pause step_clock_pause(const StepClock *clock) {
    return (Pause){running_seconds(clock->engine), devices_busy_seconds(clock->engine->devices)};
}

double step_clock_resume(StepClock *clock, Pause pause) {
    Pause end = step_clock_pause(clock);
    clock->steps_start += end.start - pause.start;
    clock->busy_start += end.busy_seconds - pause.busy_seconds;
    return end.start - pause.start;
}
