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

typedef enum {
    SNAPSHOT_WEIGHTS,   /* those of model_weights_file */
    SNAPSHOT_MERGED,    /* those of a whole model, with its adapter added in */
    SNAPSHOT_OPTIMIZER, /* STATE_OPTIMIZER and STATE_UNAVERAGED */
} SnapshotKind;

/* A zeroed Snapshot is empty. */
typedef struct {
    const Engine *engine;
    Hosts *hosts;
    bool merges;
    size_t count;
    const char **names;
    Dims *dims;
    StatePlace *places;
    float **copies; /* each NULL unless the snapshot was taken */
    Arena strings;
} Snapshot;

/* Lists the tensors. Free it even after a failure. */
bool snapshot_open(Snapshot *snapshot, const Engine *engine, Hosts *hosts, SnapshotKind kind,
                   Error *error);
void snapshot_free(Snapshot *snapshot);

int64_t snapshot_bytes(const Snapshot *snapshot);

/* Copies all values to the host, after which the devices may move on. Several hosts must all do
 * this, but only those that `keep` them pay for it in memory. */
bool snapshot_take(Snapshot *snapshot, bool keeps, Error *error);

/* The same for only those values that one host cannot read alone. */
bool snapshot_take_split(Snapshot *snapshot, bool keeps, Error *error);

/* Reads the copies or, without them, the devices. Values that are not finite are an error. */
TensorSource snapshot_source(Snapshot *snapshot);

/* Replaces the tensors by those of a safetensors file. */
bool snapshot_restore(Engine *engine, SnapshotKind kind, const char *path, Error *error);

#endif
