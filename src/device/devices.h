/* The devices of one run. They all execute the same programs, each on its own part of the data. */
#ifndef PACKTRAIN_DEVICE_DEVICES_H
#define PACKTRAIN_DEVICE_DEVICES_H

#include "base/error.h"
#include "device/hardware.h"

enum { MAX_DEVICES = 64 };

typedef struct Devices Devices;

typedef struct {
    Platform platform;  /* PLATFORM_COUNT: a TPU, else a GPU, else the CPU */
    const char *plugin; /* NULL: search for it */
    int count;          /* 0: all accelerators, or one CPU device that uses every core */
} DeviceRequest;

/* Hardware that is present but does not start is an error, never a reason to use the CPU. */
Devices *devices_open(DeviceRequest request, Error *error);

/* Free their arrays and programs first. */
void devices_close(Devices *devices);

Platform devices_platform(const Devices *devices);
int devices_count(const Devices *devices);
const char *devices_kind(const Devices *devices); /* such as "TPU v5 lite" */

/* Whether they multiply bf16 in hardware. */
bool devices_have_bf16(const Devices *devices);

#endif
