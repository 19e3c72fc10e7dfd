/* What the strategies of logging, evaluation and saving call for after an update. */
#ifndef PACKTRAIN_TRAIN_TIMETABLE_H
#define PACKTRAIN_TRAIN_TIMETABLE_H

#include "train/plan.h"

bool timetable_logs(const Plan *plan, size_t step);
bool timetable_evaluates(const Plan *plan, size_t step);
bool timetable_saves(const Plan *plan, size_t step, bool is_last);

#endif
