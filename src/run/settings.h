/* Turns the options into the few settings that each module takes. They borrow the strings. */
#ifndef PACKTRAIN_RUN_SETTINGS_H
#define PACKTRAIN_RUN_SETTINGS_H

#include "checkpoint/settings.h"
#include "device/devices.h"
#include "options/options.h"
#include "plan/settings.h"
#include "task/task.h"
#include "train/best.h"

DeviceRequest settings_for_devices(const Options *options);
OptimizerFlags settings_for_optimizer(const Options *options);
ScheduleFlags settings_for_schedule(const Options *options);
PlanSettings settings_for_plan(const Options *options);
CheckpointSettings settings_for_checkpoints(const Options *options, Listener listener);
BestSettings settings_for_best(const Options *options);

/* The task must be loaded. */
PlanInputs settings_plan_inputs(const Task *task);

#endif
