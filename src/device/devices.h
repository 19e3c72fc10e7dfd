/* The devices of one run. They all execute the same programs, each on its own part of the data.
 * On a slice of several hosts, every host opens them and makes the same calls in the same order. */
#ifndef PACKTRAIN_DEVICE_DEVICES_H
#define PACKTRAIN_DEVICE_DEVICES_H

#include <stdint.h>

#include "base/error.h"
#include "device/hardware.h"
#include "kernel/instructions.h"

enum { MAX_DEVICES = 1024, MAX_HOST_DEVICES = 64 };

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
int devices_count(const Devices *devices);        /* on all hosts together */
const char *devices_kind(const Devices *devices); /* such as "TPU v5 lite" */

/* This host's number. Host 0 writes the run's files. */
int devices_host(const Devices *devices);
int devices_host_count(const Devices *devices);

/* Replicas are numbered host by host. This host has `devices_own_count` of them in a row. */
int devices_first_own(const Devices *devices);
int devices_own_count(const Devices *devices);

/* Bytes for programs and arrays on each device, or 0 if there is no known limit, as on the CPU. */
int64_t devices_memory_limit(const Devices *devices);

/* For how long they have had a program to run, since they were opened. */
double devices_busy_seconds(const Devices *devices);

/* Whether they multiply bf16 in hardware. */
bool devices_have_bf16(const Devices *devices);

/* Which of our own kernels their programs may call: none but on the CPU, with a plugin we know. */
Instructions devices_kernels(const Devices *devices);

#endif
