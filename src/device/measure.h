/* Asking a compiler for a ProgramCost, for the files of this folder only. */
#ifndef PACKTRAIN_DEVICE_MEASURE_H
#define PACKTRAIN_DEVICE_MEASURE_H

#include "device/cost.h"
#include "device/pjrt.h"

/* Only libtpu counts cycles, and reading them takes a copy of the whole optimised program. */
bool cost_measure(const PJRT_Api *api, PJRT_Executable *executable, bool with_cycles,
                  ProgramCost *cost, Error *error);

/* The peak that a compiler names as it refuses a program for lack of memory, or 0. */
int64_t cost_refused_peak(const char *message);

#endif
