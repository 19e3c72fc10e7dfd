/* Accelerators that are not here, for which their real compiler can still build programs. */
#ifndef PACKTRAIN_DEVICE_TOPOLOGY_H
#define PACKTRAIN_DEVICE_TOPOLOGY_H

#include "base/error.h"
#include "device/chips.h"
#include "device/cost.h"
#include "device/hardware.h"
#include "device/program.h"

typedef struct Topology Topology;

/* `name` is a target, such as "v3-8" or "h100", in any case. A NULL `plugin` is searched for. */
Topology *topology_open(const char *name, const char *plugin, Error *error);
void topology_close(Topology *topology);

const char *topology_name(const Topology *topology); /* in lower case */
int topology_device_count(const Topology *topology); /* on all hosts */
Platform topology_platform(const Topology *topology);
const Chip *topology_chip(const Topology *topology); /* never NULL */

/* Compiles a program that has a replica for each device. The result cannot run.
 * When the compiler refuses for lack of memory the error is ERROR_FULL, and the cost holds only the
 * peak that it needed at least, or 0 if it did not say. A GPU's compiler never refuses, so compare
 * the peak with the chip's memory too. Every answer with a peak is kept in the compile cache. */
bool topology_compile(const Topology *topology, const ProgramSource *source, ProgramCost *cost,
                      Error *error);

#endif
