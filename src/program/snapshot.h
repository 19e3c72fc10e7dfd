/* The weights or the moments as files hold them: whole and by name, however the devices share them.
 */
#ifndef PACKTRAIN_PROGRAM_SNAPSHOT_H
#define PACKTRAIN_PROGRAM_SNAPSHOT_H

#include "program/engine.h"
#include "program/hosts.h"

typedef struct {
    StateGroup group;
    size_t index;
} StatePlace;

/* A zeroed Snapshot is empty. */
typedef struct {
    const Engine *engine;
    Hosts *hosts;
    size_t count;
    const char **names;
    Dims *dims;
    StatePlace *places;
    float **copies; /* each NULL unless the snapshot was taken */
    Arena strings;
} Snapshot;

/* Lists the tensors of STATE_WEIGHTS, or of STATE_OPTIMIZER and with them STATE_UNAVERAGED. Free it
 * even after a failure. */
bool snapshot_open(Snapshot *snapshot, const Engine *engine, Hosts *hosts, StateGroup group,
                   Error *error);
void snapshot_free(Snapshot *snapshot);

int64_t snapshot_bytes(const Snapshot *snapshot);

/* Copies all values to the host, after which the devices may move on. Several hosts must all do
 * this, but only those that `keep` them pay for it in memory. */
bool snapshot_take(Snapshot *snapshot, bool keeps, Error *error);

/* Reads the copies or, without them, the devices. Values that are not finite are an error. */
TensorSource snapshot_source(Snapshot *snapshot);

/* Replaces a group's tensors by those of a safetensors file. */
bool snapshot_restore(Engine *engine, StateGroup group, const char *path, Error *error);

#endif
