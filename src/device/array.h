/* Data on the devices: a buffer of one shape on each. */
#ifndef PACKTRAIN_DEVICE_ARRAY_H
#define PACKTRAIN_DEVICE_ARRAY_H

#include "base/shape.h"
#include "device/devices.h"

typedef struct Array Array;

/* Every device gets a copy of `data`, which is free again on return. */
Array *array_replicate(const Devices *devices, Shape shape, const void *data, Error *error);

/* `data` holds one part of that shape for each device of all hosts in turn. */
Array *array_distribute(const Devices *devices, Shape shape, const void *data, Error *error);

/* The same for weights and moments: it waits for the devices, and leaves no copy on the host. */
Array *array_split(const Devices *devices, Shape shape, const void *data, Error *error);

Array *array_zeros(const Devices *devices, Shape shape, Error *error);

/* Waits for one buffer and copies it out in row-major order. `device` counts this host's own. */
bool array_read(const Array *array, int device, Shape shape, void *data, Error *error);

/* Safe while a program still uses the array. Takes NULL. */
void array_free(Array *array);

/* Frees each and sets it to NULL. */
void arrays_free(Array **arrays, size_t count);

#endif
