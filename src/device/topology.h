/* A TPU that is not here, for which its real compiler can still build programs. */
#ifndef PACKTRAIN_DEVICE_TOPOLOGY_H
#define PACKTRAIN_DEVICE_TOPOLOGY_H

#include <stdint.h>

#include "base/bytes.h"
#include "base/error.h"

typedef struct Topology Topology;

/* `name` is a slice, such as "v3-8". A NULL `plugin` is searched for. */
Topology *topology_open(const char *name, const char *plugin, Error *error);
void topology_close(Topology *topology);

int topology_device_count(const Topology *topology);

/* Bytes on each device, by the compiler's count. */
typedef struct {
    int64_t arguments;
    int64_t donated; /* the part of the arguments that results take over */
    int64_t results;
    int64_t temporaries;
} ProgramMemory;

/* Compiles StableHLO text that has a replica for each device. The result cannot run. */
bool topology_compile(const Topology *topology, const Bytes *text, ProgramMemory *memory,
                      Error *error);

#endif
