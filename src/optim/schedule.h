/* The learning rate of each update, as Transformers' schedules give it. */
#ifndef PACKTRAIN_OPTIM_SCHEDULE_H
#define PACKTRAIN_OPTIM_SCHEDULE_H

#include <stddef.h>

#include "base/error.h"

/* The flags of these names. */
typedef struct {
    const char *lr_scheduler_type;
    const char *lr_scheduler_kwargs; /* the text of a JSON object, or NULL */
    double warmup_steps, warmup_ratio;
} ScheduleFlags;

/* The numbers that --lr_scheduler_kwargs can hold. */
typedef enum {
    SCHEDULE_CYCLES,
    SCHEDULE_MIN_RATE,
    SCHEDULE_MIN_SHARE,
    SCHEDULE_FIRST_SHARE,
    SCHEDULE_END_RATE,
    SCHEDULE_POWER,
    SCHEDULE_TIMESCALE,
    SCHEDULE_DECAY_STEPS,
    SCHEDULE_STABLE_STEPS,
    SCHEDULE_FLOOR_SHARE,
    SCHEDULE_WARMUP_CURVE,
    SCHEDULE_DECAY_CURVE,
    SCHEDULE_SETTING_COUNT,
} ScheduleSetting;

typedef struct {
    const struct ScheduleKind *kind;
    double peak;
    double warmup;
    double total;
    double settings[SCHEDULE_SETTING_COUNT]; /* NAN when not given */
} Schedule;

/* For a run of `total` updates. Unknown or missing settings are input errors. */
bool schedule_init(Schedule *schedule, ScheduleFlags flags, double peak, size_t total,
                   Error *error);

/* For the update that follows `done` others. */
double schedule_rate(const Schedule *schedule, size_t done);

/* A count of updates from a flag that is a share of the run when it is below 1. */
size_t schedule_steps(double flag, size_t total);

#endif
