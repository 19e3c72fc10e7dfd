/* A matrix that is divided among the devices, and its way between them and the host. */
#ifndef PACKTRAIN_PROGRAM_SHARD_H
#define PACKTRAIN_PROGRAM_SHARD_H

#include "device/array.h"

/* Along an axis, since flattening would make a TPU copy it into another tiling. */
typedef struct {
    bool is_split;
    int axis;
    int64_t padding; /* after the axis, so that it divides evenly */
    Dims dims;       /* of one device's part, or of the whole */
} Shard;

/* Only a matrix is split, and only over several devices. */
Shard shard_over(Dims dims, size_t devices);

/* Zeroed room for the whole, and for the rows of padding that shard_upload may read after it. */
void *shard_allocate(Shard shard, Shape whole, Error *error);

/* `values` come from shard_allocate. */
Array *shard_upload(const Devices *devices, Shard shard, Shape whole, void *values, Error *error);

/* Puts the parts, which lie device by device, together. */
void shard_join(Shard shard, Shape whole, void *parts, void *values);

#endif
