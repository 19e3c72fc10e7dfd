/* Compiled programs, and running them on all devices at once. */
#ifndef PACKTRAIN_DEVICE_PROGRAM_H
#define PACKTRAIN_DEVICE_PROGRAM_H

#include "base/bytes.h"
#include "base/event.h"
#include "device/array.h"
#include "device/cost.h"

typedef struct Program Program;

typedef struct {
    Bytes text; /* StableHLO, for as many replicas as there are devices */
    size_t argument_count;
    size_t result_count;
} ProgramSource;

/* The program as an earlier process left it in the compile cache, or NULL. */
Program *program_load_cached(const Devices *devices, const ProgramSource *source);

/* Also fills the cache. Failing at that is only a warning. A refusal for lack of memory is
 * ERROR_FULL, but a compiler may also accept a peak above the devices' limit. */
Program *program_compile(const Devices *devices, const ProgramSource *source, Listener listener,
                         Error *error);

/* The bytes that a refused program needed on each device, given the error of `program_compile`.
 * 0 if the compiler did not say, or failed for another reason. */
int64_t program_refused_peak(const Error *error);

bool program_cost(const Program *program, ProgramCost *cost, Error *error);

void program_free(Program *program);

/* A run that may still be under way. */
typedef struct Launch Launch;

/* Queues a run after the earlier ones. The caller owns the results and can pass them on at once.
 * It still frees the arguments, also those that the program consumed. */
Launch *program_start(const Program *program, Array *const *arguments, Array **results,
                      Error *error);

/* Waits for this host's devices and frees the launch. Takes NULL, and a NULL error. The first
 * failure of any launch ends the wait, and from then on the devices can only be closed. */
bool launch_finish(Launch *launch, Error *error);

#endif
