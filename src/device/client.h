/* The inside of Devices and Array, for the files of this folder only. */
#ifndef PACKTRAIN_DEVICE_CLIENT_H
#define PACKTRAIN_DEVICE_CLIENT_H

#include "device/array.h"
#include "device/pjrt.h"

struct Devices {
    const PJRT_Api *api;
    PJRT_Client *client;
    Platform platform;
    int count;
    PJRT_Device *handles[MAX_DEVICES];
    int ids[MAX_DEVICES];
    char kind[128];
    bool has_bf16;
    Bytes identity; /* all that a compiled program depends on, apart from its own text */
};

struct Array {
    const Devices *devices;
    PJRT_Buffer *buffers[]; /* one for each device */
};

/* With no buffers yet. */
Array *array_new(const Devices *devices, Error *error);

#endif
