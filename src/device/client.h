/* The inside of Devices and Array, for the files of this folder only. */
#ifndef PACKTRAIN_DEVICE_CLIENT_H
#define PACKTRAIN_DEVICE_CLIENT_H

#include "device/array.h"
#include "device/pjrt.h"
#include "device/watch.h"

struct Devices {
    const PJRT_Api *api;
    PJRT_Client *client;
    Watch *watch;
    Platform platform;
    int host;
    int host_count;
    int count;
    int ids[MAX_DEVICES]; /* by replica */
    int first_own;
    int own_count;
    PJRT_Device *handles[MAX_HOST_DEVICES]; /* of this host's own */
    int64_t memory_limit;
    char kind[128];
    bool has_bf16;
    Instructions kernels;
    Bytes identity; /* all that a compiled program depends on, apart from its own text */
};

struct Array {
    const Devices *devices;
    PJRT_Buffer *buffers[]; /* one for each of this host's devices */
};

/* Sets `client` and a GPU's `memory_limit`, given `api` and `platform`. `count` is that of the
 * DeviceRequest. */
bool client_create(Devices *devices, int count, Error *error);

/* Chooses the devices and their order, and sets the fields from `host` to `handles`. */
bool client_take_devices(Devices *devices, int count, Error *error);

/* With no buffers yet. */
Array *array_new(const Devices *devices, Error *error);

#endif
